/* Memory that is set aside for releases, and used only when the allocator has none. */
#ifndef WEIR_LIB_RESOURCE_RESERVE_H
#define WEIR_LIB_RESOURCE_RESERVE_H

#include <stdbool.h>
#include <stddef.h>

#include "lib/thread.h"

/* How full the reserve may get for each purpose. A release begins only below the first. */
enum reserve_share {
    NO_SHARE = 0,
    SHARE_TO_PREPARE = 128 << 10,
    SHARE_TO_GO_ON = 224 << 10,
    SHARE_TO_BEGIN = 256 << 10
};

/* Aligned to 64. NULL if `size` is above 4 KiB, or does not fit in `share`. */
void *weir__reserve_take(size_t size, enum reserve_share share);

bool weir__reserve_holds(const void *block);
void weir__reserve_return(void *block, size_t size);

/* Whether more than SHARE_TO_PREPARE is taken. */
bool weir__reserve_is_low(void);

/* Let this thread's allocations fall back on `share`. @return What to give reserve_close. */
static inline enum reserve_share reserve_open(enum reserve_share share) {
    enum reserve_share before = weir__this.reserve_share;
    weir__this.reserve_share = share > before ? share : before;
    return before;
}

static inline void reserve_close(enum reserve_share before) {
    weir__this.reserve_share = before;
}

#endif
