/*
 * A task is started from one thread and cancelled from two, while it may end by itself. It has one
 * outcome, a cancel is not lost, no wake-up comes after the root has left, and the root is freed once.
 *
 * mirrors lib/start.c: weir_start weir_cancel root_turn on_task_end leave weir_started_unref
 * mirrors lib/alloc.h: count_down
 *
 * case CANCELS: two cancels race with the start and the end
 * fault LEAVES_BEFORE_CANCEL: the root does not wait for a cancel that is on its way
 * fault EVERY_CANCEL_WAKES: a second cancel sends the wake-up again
 * fault FORGETS_EARLY_CANCEL: a cancel that overtakes the start is dropped
 */
#define WAKEUPS 2
#define BEGIN 0
#define CANCEL 1
#include "wakeup.inc"

#define CANCEL_SENT 1
#define ENDED 2

byte progress, refs = 2, outcomes, frees, cancellers = 2;
bool made, left;

inline started_unref() {
    if
    :: refs == 1 -> frees++
    :: else ->
        if
        :: atomic { refs == 1 -> refs = 0 }; frees++
        :: atomic { refs != 1 -> refs-- }
        fi
    fi
}

inline leave() {
    atomic { queued = false; left = true; outcomes++ };
    started_unref()
}

inline on_task_end() {
    atomic { assert(!frees); ended = true; before = progress; progress = progress | ENDED };
#ifdef LEAVES_BEFORE_CANCEL
    leave()
#else
    when(!(before & CANCEL_SENT) || !due[CANCEL], leave())
#endif
}

inline root_turn() {
    if
    :: due[BEGIN]
    :: else ->
#ifdef FORGETS_EARLY_CANCEL
        when(!due[CANCEL] && begun, cancelled = true);
#else
        when(!due[CANCEL], cancelled = true);
#endif
        if
        :: ended -> when(!due[CANCEL], leave())
        :: !begun -> begun = true; either(endless); when(!endless, perhaps(on_task_end()))
        :: else
        fi
    fi
}

active proctype loop() {
    bool queued, begun, ended, cancelled, endless;
    byte before;
    do
    :: left -> break
    :: else ->
        if
        :: arrive(BEGIN); queued = true
        :: arrive(CANCEL); queued = true
        :: queued -> queued = false; root_turn()
        :: begun && !ended && (cancelled || !endless) -> on_task_end()
        fi
    od
}

active proctype starter() {
    expect(BEGIN);
    expect(CANCEL);
    made = true;
    wake(BEGIN)
}

/* They share the caller's reference. */
active [2] proctype canceller() {
    byte before;
    made;
    atomic { assert(!frees); before = progress; progress = progress | CANCEL_SENT };
#ifdef EVERY_CANCEL_WAKES
    before = before & ENDED;
#endif
    when(before == 0, wake(CANCEL));
    atomic { cancellers--; before = cancellers };
    when(before == 0, started_unref())
}

active proctype at_rest() {
    timeout -> assert(outcomes == 1 && frees == 1 && !sent[BEGIN] && !sent[CANCEL])
}
