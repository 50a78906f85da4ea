/* Memory for cases and their runs: a stack of blocks, released back to a mark. */
#ifndef SCENARIO_POOL_H
#define SCENARIO_POOL_H

#include <stddef.h>

/* Zero bytes. Aborts if there are none to be had. */
__attribute__((returns_nonnull)) void *pool_alloc(size_t size);

/* pool_alloc() of a block that is given to `destroy` when it is released. */
__attribute__((returns_nonnull)) void *pool_alloc_owning(size_t size, void (*destroy)(void *));

__attribute__((returns_nonnull, format(printf, 1, 2))) char *pool_printf(const char *format, ...);

/* How many blocks there are. */
size_t pool_mark(void);

/* Release the blocks that came after `mark`, newest first. */
void pool_release(size_t mark);

#endif
