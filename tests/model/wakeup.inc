/*
 * What the models share: wake-ups, bells and the lock. A model defines WAKEUPS first.
 *
 * inbox.pml shows that a wake-up that is sent arrives, once, so here it is a flag.
 *
 * mirrors include/weir/node.h: weir_wakeup_expect weir_wakeup_withdraw
 * mirrors rs/bell.h: bell_disarm bell_arm bell_wants bell_ring
 * mirrors lib/concurrent.h: take_lock drop_lock
 */
bool due[WAKEUPS], sent[WAKEUPS];
byte reasons[WAKEUPS];

#define when(condition, action) if :: condition -> action :: else fi
#define perhaps(action) if :: true -> action :: true fi
#define either(flag) if :: flag = true :: flag = false fi

inline expect(w) {
    atomic { assert(!due[w]); due[w] = true }
}

inline withdraw(w) {
    atomic { assert(due[w] && !sent[w]); due[w] = false }
}

inline wake(w) {
    atomic { assert(due[w] && !sent[w]); sent[w] = true }
}

/* Waits for it. */
inline arrive(w) {
    atomic { sent[w] -> assert(due[w]); sent[w] = false; due[w] = false }
}

inline bell_disarm(w) {
    atomic { when(due[w] && reasons[w], reasons[w] = 0; withdraw(w)) }
}

inline bell_arm(w, wanted) {
    if
    :: atomic { !due[w] -> expect(w); reasons[w] = wanted }
    :: atomic { due[w] && reasons[w] -> bell_disarm(w) }; atomic { expect(w); reasons[w] = wanted }
    :: else
    fi
}

#define bell_wants(w, reason) ((reasons[w] & (reason)) != 0)

inline bell_ring(w, reason) {
    if
    :: bell_wants(w, reason) ->
#ifdef RINGS_WITHOUT_EXCHANGE
        reasons[w] = 0;
        wake(w)
#else
        if
        :: atomic { reasons[w] -> reasons[w] = 0 }; wake(w)
        :: else
        fi
#endif
    :: else
    fi
}

inline take_lock(lock) {
    atomic { !lock -> lock = true }
}

inline drop_lock(lock) {
    lock = false
}
