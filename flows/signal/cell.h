/* Reading a continuous input: take from it while it is ready, and keep the last item. */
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

void weir__read_on(weir_input *input);

/* An input that is still ready afterwards has used up its time slice. */
static ALWAYS_INLINE void read_continuous(weir_input *input) {
    if (unlikely(weir_request(input, 1) == WEIR_MORE))
        weir__read_on(input);
}

static ALWAYS_INLINE enum cell_news cell_read(struct cell *cell) {
    read_continuous(&cell->input);
    if (!cell->has_fresh)
        return NO_ITEM;
    const weir_type *type = cell->type;
    void *fresh = cell->value + weir_aligned(type->size);
    bool equal = cell->has_value && type_equal(type, cell->value, fresh);
    if (cell->has_value)
        type_drop(type, cell->value, 1);
    move_value(cell->value, fresh, type->size);
    cell->has_value = true;
    cell->has_fresh = false;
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
