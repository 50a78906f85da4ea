/*
 * Reading a continuous input: take from it while it is ready, and keep the last item.
 *
 * An edge of a graph of signals carries one item at a time, so the flows that have their value at
 * hand offer `current`, which returns it with no call to `on_next`. If the flow is then only waiting,
 * `current` says so in the consumer's state; all else is left MORE, for an ordinary request to find.
 */
#ifndef WEIR_FLOWS_SIGNAL_CELL_H
#define WEIR_FLOWS_SIGNAL_CELL_H

#include <weir/signal.h>

#include "rs/flow.h"

struct cell {
    weir_input input;
    const weir_type *type;
    char *value; /* followed by room for the newest item of a read in progress */
    bool has_value, has_fresh;
};

enum cell_news {
    NO_ITEM,
    EQUAL_ITEM,
    NEW_ITEM
};

/* The storage that a cell's `value` needs. */
static inline size_t cell_storage(const weir_type *type) {
    return 2 * slot_size(type);
}

/* A cell's `on_next`. */
bool weir__cell_keep(weir_input *input, const void *items, size_t n);

static ALWAYS_INLINE const void *current_item(weir_input *input) {
    weir_node *node = input->link.child;
    if (unlikely(input->state != WEIR_MORE || !node->kind->current || node->failure))
        return NULL;
    return node->kind->current(node);
}

/* The end of a `current`. */
static ALWAYS_INLINE const void *current_is(weir_node *node, const void *item, weir_state state) {
    if (likely(state == WEIR_WAIT && !node->failure))
        consumer_of(node)->state = WEIR_WAIT;
    return likely(!node->closing) ? item : NULL;
}

/* The `pull` of a flow that has a `current`. */
static ALWAYS_INLINE weir_state pull_current(weir_node *node, const void *(*current)(weir_node *),
                                             weir_state (*state)(const weir_node *)) {
    const void *item = current(node);
    if (!node->closing)
        consumer_of(node)->state = WEIR_MORE;
    if (item)
        weir_deliver(node, item, 1);
    return state(node);
}

/* `item` is what current_item gave. An input that is still ready afterwards has used up its slice. */
void weir__read_on(weir_input *input, const void *item);

enum cell_news weir__cell_read_on(struct cell *cell, const void *item);

static ALWAYS_INLINE enum cell_news cell_read(struct cell *cell) {
    const void *item = current_item(&cell->input);
    const weir_type *type = cell->type;
    if (unlikely(!item || cell->input.state != WEIR_WAIT || type->copy || !cell->has_value))
        return weir__cell_read_on(cell, item);
    bool equal = type_equal(type, cell->value, item);
    move_value(cell->value, item, type->size);
    return equal ? EQUAL_ITEM : NEW_ITEM;
}

static inline void cell_drop(struct cell *cell) {
    if (cell->has_value)
        type_drop(cell->type, cell->value, 1);
}

/* Refuse `draft` unless its first `count` inputs are continuous. */
void weir__need_continuous(weir_desc *draft, size_t count);

#define NOT_CONTINUOUS "has no value at the start; give it one with weir_hold"

#endif
