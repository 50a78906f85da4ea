/* Guarded stacks for fibers, pooled by size. */
#ifndef WEIR_LIB_FIBER_STACK_H
#define WEIR_LIB_FIBER_STACK_H

#include <weir/fiber.h>

#include "lib/thread.h"
#include "lib/util.h"

/*
 * Lies at the top of the stack that it describes, so a parked fiber touches one page.
 *
 *     | guard | ... frames <- | weir__stack |
 *             ^ bottom                      ^ bottom + size
 */
struct weir__stack {
    _Alignas(16) struct weir__stack *next;
    size_t size;
    unsigned valgrind_id;
};

/* Each thread keeps this many stacks of the default size, with the pages that they have touched. */
enum {
    WARM_STACKS = 1024
};

struct weir__stack *weir__stack_from_pool(size_t size);
void weir__stack_to_pool(struct weir__stack *stack);

/* Hand this thread's stacks to the pool. */
void weir__stacks_flush(void);

/* Give the pool's stacks back to the kernel. */
void weir__stacks_unmap(void);

static inline char *stack_bottom(const struct weir__stack *stack) {
    return (char *)(stack + 1) - stack->size;
}

/* `size` is a power of two. NULL, with the current error set, on failure. */
static inline struct weir__stack *stack_get(size_t size) {
    struct weir__stack *stack = weir__this.stacks;
    if (unlikely(!stack || size != WEIR_DEFAULT_STACK))
        return weir__stack_from_pool(size);
    weir__this.stacks = stack->next;
    weir__this.stack_count--;
    return stack;
}

static inline void stack_put(struct weir__stack *stack) {
    if (unlikely(stack->size != WEIR_DEFAULT_STACK || weir__this.stack_count == WARM_STACKS)) {
        weir__stack_to_pool(stack);
        return;
    }
    stack->next = weir__this.stacks;
    weir__this.stacks = stack;
    weir__this.stack_count++;
}

#endif
