#include "flows/stage/holder.h"

bool weir__holder_append(weir_input *input, const void *items, size_t n) {
    return weir_try(input->link.owner, weir_queue_push(&holder_of(input)->held, items, n)) >= 0;
}

bool weir__holder_replace(weir_input *input, const void *items, size_t n) {
    weir_queue *held = &holder_of(input)->held;
    if (!weir__holder_append(input, item_after(items, (n - 1) * held->type->size), 1))
        return false;
    weir_queue_drop(held, held->count - 1);
    return true;
}

void weir__holder_open(weir_node *node, holder_accept_fn *accept) {
    struct holder *holder = (struct holder *)node;
    holder->held.type = input_type(node);
    holder->stage.input.on_next = accept;
    if (weir_open(node, &holder->stage.input, weir_flow_input(node->desc, 0)) == WEIR_MORE)
        schedule(node);
}

void weir__holder_fill(struct holder *holder, size_t (*room)(const struct holder *holder)) {
    weir_input *input = &holder->stage.input;
    weir_pace_begin(&holder->pace);
    for (size_t n; input->state == WEIR_MORE && (n = room(holder)) > 0 &&
                   weir_pace_next(&holder->pace, &holder->stage.node);)
        weir_request(input, min_size(n, holder->pace.batch));
}

void weir__holder_close(weir_node *node) {
    weir_timer_stop(&((struct holder *)node)->timer);
}

void weir__holder_destroy(weir_node *node) {
    weir_queue_free(&((struct holder *)node)->held);
}

void weir__holder_inspect(const weir_node *node, weir_status *status) {
    status->held = ((const struct holder *)node)->held.count;
}
