#include "flows/signal/cell.h"

/* A short burst is read whole, even if the thread is preempted in the middle of it. */
enum {
    UNTIMED_REQUESTS = 16
};

static bool keep_fresh(weir_input *input, const void *items, size_t n) {
    struct feed *feed = (struct feed *)input;
    const weir_type *type = feed->type;
    if (unlikely(feed->has_fresh))
        type_drop(type, feed->fresh, 1);
    int result = type_copy(type, feed->fresh, item_after(items, (n - 1) * type->size), 1);
    return feed->has_fresh = weir_try(input->link.owner, result) >= 0;
}

static void on_ready(weir_input *input) {
    weir__cell_mark(((struct feed *)input)->cell);
}

void weir__cell_open(struct cell *cell, struct feed *feed, void *storage, struct weir__vertex *to,
                     const weir_flow *flow) {
    const weir_type *type = feed->type = flow->desc.type;
    feed->input.on_next = keep_fresh;
    feed->input.on_ready = on_ready;
    feed->cell = cell;
    feed->fresh = storage;
    cell->feed = feed;
    cell->to = to;
    cell->is_word =
        type->equal == weir__equal_words && type->size == sizeof cell->word && !type->copy;
    cell->value =
        type->size <= sizeof cell->word ? (void *)&cell->word : (char *)storage + slot_size(type);
    cell->marked = weir_open(to->node, &feed->input, flow) == WEIR_MORE;
}

void weir__read_on(weir_input *input) {
    for (int i = 0; i < UNTIMED_REQUESTS; i++)
        if (weir_request(input, 2) != WEIR_MORE)
            return;
    weir_pace pace = {0};
    while (input->state == WEIR_MORE && weir_pace_next(&pace, input->link.owner))
        weir_request(input, pace.batch);
}

static enum cell_news adopt_fresh(struct cell *cell) {
    struct feed *feed = cell->feed;
    if (!feed->has_fresh)
        return NO_ITEM;
    bool equal = cell->has_value && type_equal(feed->type, cell->value, feed->fresh);
    cell_drop(cell);
    move_value(cell->value, feed->fresh, feed->type->size);
    cell->has_value = true;
    feed->has_fresh = false;
    return equal ? EQUAL_ITEM : NEW_ITEM;
}

enum cell_news weir__cell_copy(struct cell *cell) {
    if (!keep_fresh(&cell->feed->input, cell->from->value, 1))
        weir__vertex_retire(cell->to);
    return adopt_fresh(cell);
}

enum cell_news weir__cell_request(struct cell *cell) {
    weir_input *input = &cell->feed->input;
    if (cell->from)
        weir__cell_unwire(cell);
    weir__read_on(input);
    enum cell_news news = adopt_fresh(cell);
    cell->marked = false;
    if (unlikely(input->link.owner->dismissing))
        weir__vertex_retire(cell->to);
    if (unlikely(input->state == WEIR_MORE))
        weir__cell_mark(cell);
    else if (input->link.child && cell->has_value)
        weir__cell_wire(cell);
    return news;
}

void weir__need_continuous(weir_desc *draft, size_t count) {
    for (size_t i = 0; draft->inputs && i < count; i++) {
        const weir_desc *input = desc_input(draft, i);
        if (input && !(input->traits & WEIR_CONTINUOUS))
            weir_refuse(draft, WEIR_EINVAL, "input %zu, %s, " NOT_CONTINUOUS, i + 1, input->name);
    }
}
