/*
 * Two threads send three wake-ups to a loop that spins, or sleeps on the futex or in libuv, and is
 * freed after the last. Each arrives once and in its sender's order, and no one touches a freed loop.
 *
 * mirrors lib/loop.c: weir__wake_from_afar weir__loop_read_inbox advance park weir__loop_finish
 * mirrors lib/loop.c: weir__loop_enter weir__loop_hand_back
 * mirrors lib/concurrent.h: inbox_push inbox_has_mail inbox_take_all
 * mirrors lib/parker.c: weir__park sleep_on_futex weir__unpark_sleeper
 * mirrors lib/parker.h: weir__unpark
 * mirrors lib/poller.c: weir__poller_wait weir__poller_interrupt
 * mirrors lib/embed.c: weir_loop_step
 *
 * case OWN_THREAD: the loop sleeps by itself
 * fault NO_SECOND_LOOK: the sleeper does not look again after announcing itself
 * fault WAKER_LOOKS_EARLY: the waker's load passes its push, as it may with no fence
 * fault PUSH_WITHOUT_CAS: a push overwrites the head
 * fault FREES_UNDER_SENDER: the loop does not wait for senders to leave
 * case EMBEDDED: a host polls the loop's descriptor
 * fault POLLS_AFTER_HANDING_BACK: the last poll swallows an interrupt
 */
#define WAKEUPS 3
#define NONE 0
#include "wakeup.inc"

#define AWAKE 0
#define ON_FUTEX 1
#define ELSEWHERE 2

byte head, next[WAKEUPS + 1], state, senders, arrivals;
bool arrived[WAKEUPS + 1], freed;
bool in_futex;  /* the kernel's queue */
byte pending;   /* of the uv_async_t: 1 while a sender is at work, and then 2 */
bool readable;  /* its eventfd */

inline inbox_push(entry) {
    next[entry] = head;
    do
#ifdef PUSH_WITHOUT_CAS
    :: head = entry; break
#else
    :: atomic { head == next[entry] -> head = entry }; break
    :: atomic { head != next[entry] -> next[entry] = head }
#endif
    od
}

/* uv_async_send of libuv 1.44. */
inline poller_interrupt() {
    if
    :: atomic { pending == 0 -> pending = 1 }; readable = true; pending = 2
    :: else
    fi
}

inline poller_wait(forever) {
    if
    :: readable -> readable = false; atomic { pending != 1 -> pending = 0 }
    :: !readable && !(forever)
    fi
}

inline unpark() {
    if
    :: atomic { state == ON_FUTEX -> state = AWAKE }; in_futex = false
    :: atomic { state == ELSEWHERE -> state = AWAKE }; poller_interrupt()
    :: else
    fi
}

inline wake_from_afar(entry) {
    atomic { assert(!freed); senders++ };
#ifdef WAKER_LOOKS_EARLY
    asleep = state != AWAKE;
    inbox_push(entry);
#else
    inbox_push(entry);
    asleep = state != AWAKE;
#endif
    when(asleep, unpark());
    atomic { assert(!freed); senders-- }
}

inline read_inbox() {
    atomic { entry = head; head = NONE };
    atomic {
        do
        :: entry != NONE -> older = next[entry]; next[entry] = oldest; oldest = entry; entry = older
        :: else -> break
        od;
        do
        :: oldest != NONE ->
            assert(!arrived[oldest] && (oldest != 2 || arrived[1]));
            arrived[oldest] = true;
            arrivals++;
            oldest = next[oldest]
        :: else -> break
        od;
        older = NONE
    }
}

inline sleep_on_futex(forever) {
    in_futex = state == ON_FUTEX;
    atomic { !in_futex || !forever -> in_futex = false }
}

inline park() {
    atomic { either(watches); either(no_timer) };
    state = (watches -> ELSEWHERE : ON_FUTEX);
    if
#ifndef NO_SECOND_LOOK
    :: head != NONE
#endif
    :: else ->
        if
        :: watches -> poller_wait(no_timer)
        :: else -> sleep_on_futex(no_timer)
        fi
    fi;
    state = AWAKE
}

inline hand_back() {
#ifndef POLLS_AFTER_HANDING_BACK
    poller_wait(false);
#endif
    state = ELSEWHERE;
    when(head != NONE, poller_interrupt());
#ifdef POLLS_AFTER_HANDING_BACK
    poller_wait(false)
#endif
}

active proctype loop() {
    byte entry, older, oldest;
    bool watches, no_timer;
#ifdef EMBEDDED
    hand_back();
#endif
    do
    :: arrivals == WAKEUPS -> break
    :: else ->
#ifdef EMBEDDED
        perhaps(readable); /* the host waits for that, or has a timer */
        state = AWAKE;
        poller_wait(false);
        do
        :: head != NONE -> read_inbox()
        :: break /* its time is up */
        od;
        hand_back()
#else
        if
        :: head != NONE -> read_inbox()
        :: else ->
            if
            :: park()
            :: poller_wait(false) /* a busy loop's tick */
            fi
        fi
#endif
    od;
#ifndef FREES_UNDER_SENDER
    senders == 0;
#endif
    freed = true
}

active proctype sender_of_two() {
    bool asleep;
    wake_from_afar(1);
    wake_from_afar(2)
}

active proctype sender_of_one() {
    bool asleep;
    wake_from_afar(3)
}
