#include "flows/signal/cell.h"

/* A short burst is read whole, even if the thread is preempted in the middle of it. */
enum {
    UNTIMED_REQUESTS = 16
};

bool weir__cell_keep(weir_input *input, const void *items, size_t n) {
    struct cell *cell = (struct cell *)input;
    const weir_type *type = cell->type;
    void *fresh = cell->value + weir_aligned(type->size);
    if (unlikely(cell->has_fresh))
        type_drop(type, fresh, 1);
    int result = type_copy(type, fresh, item_after(items, (n - 1) * type->size), 1);
    return cell->has_fresh = weir_try(input->link.owner, result) >= 0;
}

void weir__read_on(weir_input *input, const void *item) {
    if (item && !input->on_next(input, item, 1))
        weir_abandon(input);
    for (int i = 0; i < UNTIMED_REQUESTS && input->state == WEIR_MORE; i++)
        weir_request(input, 2);
    weir_pace pace = {0};
    while (input->state == WEIR_MORE && weir_pace_next(&pace, input->link.owner))
        weir_request(input, pace.batch);
}

enum cell_news weir__cell_read_on(struct cell *cell, const void *item) {
    weir__read_on(&cell->input, item);
    if (!cell->has_fresh)
        return NO_ITEM;
    const weir_type *type = cell->type;
    void *fresh = cell->value + weir_aligned(type->size);
    bool equal = cell->has_value && type_equal(type, cell->value, fresh);
    cell_drop(cell);
    move_value(cell->value, fresh, type->size);
    cell->has_value = true;
    cell->has_fresh = false;
    return equal ? EQUAL_ITEM : NEW_ITEM;
}

void weir__need_continuous(weir_desc *draft, size_t count) {
    for (size_t i = 0; draft->inputs && i < count; i++) {
        const weir_desc *input = desc_input(draft, i);
        if (input && !(input->traits & WEIR_CONTINUOUS))
            weir_refuse(draft, WEIR_EINVAL, "input %zu, %s, " NOT_CONTINUOUS, i + 1, input->name);
    }
}
