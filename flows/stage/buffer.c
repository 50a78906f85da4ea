/* buffer and relieve, which let their input run ahead. */
#include <weir/stage.h>

#include "flows/stage/holder.h"

struct buffer_flow {
    weir_desc desc;
    size_t capacity;
    weir_fold_fn *fold;
};

static void buffer_start(weir_node *node) {
    weir__holder_open(node, weir__holder_append);
}

static size_t buffer_room(const struct holder *holder) {
    return DESC_OF(&holder->stage.node, struct buffer_flow)->capacity - holder->held.count;
}

static void buffer_step(weir_node *node) {
    weir__holder_fill((struct holder *)node, buffer_room);
}

static weir_state buffer_state(const weir_node *node) {
    const struct holder *holder = (const struct holder *)node;
    return holder->held.count ? WEIR_MORE : holder_idle_state(holder);
}

/* A consumer that has emptied it is asked to go on, and fills it too, which saves both a turn. */
static weir_state buffer_pull(weir_node *node) {
    struct holder *holder = (struct holder *)node;
    weir_input *input = &holder->stage.input;
    for (size_t rounds = node->demand; rounds && node->demand; rounds--) {
        if (!holder->held.count)
            weir_request(input, min_size(node->demand, buffer_room(holder)));
        if (!holder->held.count)
            break;
        weir_deliver_queue(node, &holder->held);
    }
    holder_refill_soon(holder);
    return input->state == WEIR_MORE ? WEIR_MORE : buffer_state(node);
}

static void buffer_inspect(const weir_node *node, weir_status *status) {
    weir__holder_inspect(node, status);
    status->capacity = DESC_OF(node, struct buffer_flow)->capacity;
}

static const weir_kind buffer_kind = {HOLDER_KIND(struct holder), .inspect = buffer_inspect,
                                      .start = buffer_start,      .step = buffer_step,
                                      .pull = buffer_pull,        .state = buffer_state};

weir_flow *weir_buffer(weir_flow *in, size_t capacity) {
    struct buffer_flow draft = {{DRAFT(buffer_kind, "weir_buffer", type_of(in)), OVER(in),
                                 .traits = traits_of(in, SAME_ITEMS)},
                                .capacity = capacity};
    weir_need(&draft.desc, capacity > 0, "a capacity of at least 1");
    return weir_flow_new(&draft.desc, sizeof draft);
}

static bool fold_items(weir_input *input, const void *items, size_t n) {
    weir_node *node = input->link.owner;
    weir_queue *held = &holder_of(input)->held;
    for (; n > 0; n--, items = item_after(items, held->type->size)) {
        int result =
            held->count
                ? DESC_OF(node, struct buffer_flow)->fold(node->desc->ctx, items, held->front)
                : weir_queue_push(held, items, 1);
        if (weir_try(node, result) < 0)
            return false;
    }
    return true;
}

/* The mark is passed on at once, so that no reader takes this for unchanged before its turn. */
static void relieve_on_ready(weir_input *input) {
    schedule(input->link.owner);
    announce(input->link.owner);
}

static void relieve_start(weir_node *node) {
    ((struct stage *)node)->input.on_ready = relieve_on_ready;
    weir__holder_open(node,
                      DESC_OF(node, struct buffer_flow)->fold ? fold_items : weir__holder_replace);
}

static size_t any_number(const struct holder *holder) {
    (void)holder;
    return SIZE_MAX;
}

static void relieve_step(weir_node *node) {
    weir__holder_fill((struct holder *)node, any_number);
}

static weir_state relieve_state(const weir_node *node) {
    const struct holder *holder = (const struct holder *)node;
    return holder->held.count ? WEIR_MORE : holder->stage.input.state;
}

static weir_state relieve_pull(weir_node *node) {
    relieve_step(node);
    if (!node->failure)
        weir_deliver_queue(node, &((struct holder *)node)->held);
    return relieve_state(node);
}

static const weir_kind relieve_kind = {.size = sizeof(struct holder),
                                       .start = relieve_start,
                                       .inspect = weir__holder_inspect,
                                       .step = relieve_step,
                                       .destroy = weir__holder_destroy,
                                       .pull = relieve_pull,
                                       .state = relieve_state};

weir_flow *weir_relieve(weir_flow *in, weir_fold_fn *fold, void *ctx) {
    struct buffer_flow draft = {{DRAFT(relieve_kind, "weir_relieve", type_of(in)), OVER(in),
                                 .ctx = ctx, .traits = traits_of(in, WEIR_BULKY | WEIR_CONTINUOUS)},
                                .fold = fold};
    return weir_flow_new(&draft.desc, sizeof draft);
}
