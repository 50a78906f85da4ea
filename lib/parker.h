/*
 * How a thread waits for another: a short spin, then a futex.
 *
 * The sleeper announces itself, fences and looks for work once more; the waker publishes work,
 * fences and looks for a sleeper. The spin adapts: it is kept only while waits are short and the
 * waker runs on another core, so a quiet or crowded machine spends next to nothing on it.
 *
 * order: both fences are full, so the looks may be relaxed. A waker that reads AWAKE read it before
 *        the sleeper's next announcement, whose second look then finds the work. The work has a
 *        release and an acquire of its own, and `waker_cpu` is only a hint.
 */
#ifndef WEIR_LIB_PARKER_H
#define WEIR_LIB_PARKER_H

#include "lib/concurrent.h"

enum {
    PARKER_AWAKE,
    PARKER_ON_FUTEX,
    PARKER_ELSEWHERE
};

typedef struct {
    uint32_t state;
    int waker_cpu;
    weir_duration spin;
} weir__parker;

/* What a thread waits for, and how it sleeps if not on the futex. */
struct weir__wait {
    bool (*has_work)(const void *subject);
    void (*sleep)(void *subject, weir_duration limit);
    void *subject;
};

weir_duration weir__clock(void);

/* Wait for work, for at most `limit`. May return early. */
void weir__park(weir__parker *parker, const struct weir__wait *wait, weir_duration limit);

bool weir__unpark_sleeper(weir__parker *parker);

/*
 * Call after publishing work and a full fence. True if the thread is in its own `sleep`, which the
 * caller must then interrupt.
 */
static inline bool weir__unpark(weir__parker *parker) {
    return unlikely(load_relaxed(&parker->state) != PARKER_AWAKE) && weir__unpark_sleeper(parker);
}

/* One round of waiting for a thread that is about to finish something; `round` counts from 0. */
void weir__back_off(unsigned round);

#endif
