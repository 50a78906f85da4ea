/*
 * Two visitors come and go while a connection closes. The driver ends, and only after every visitor
 * that was let in has left; one that comes later is refused, and wakes no driver that has gone.
 *
 * mirrors flows/rsocket/visit.c: weir__visits_end weir__visitors_have_left visit_start visit_destroy
 *
 * case CLOSING: visitors race with the close
 * fault COUNTS_BEFORE_ARMING: the driver counts the visitors before it arms its bell
 * fault LOOKS_BEFORE_COUNTING: a visitor looks at the closed bit, and then counts itself
 */
#define WAKEUPS 1
#define LEFT 0
#include "wakeup.inc"

#define HAS_CLOSED 1
#define ONE_VISITOR 2

byte visitors;
bool driver_ended;

active proctype driver() {
    bool all_left;
    visitors = visitors | HAS_CLOSED;
    do
    ::
#ifdef COUNTS_BEFORE_ARMING
       all_left = visitors == HAS_CLOSED;
       bell_arm(LEFT, ONE_VISITOR);
#else
       bell_arm(LEFT, ONE_VISITOR);
       all_left = visitors == HAS_CLOSED;
#endif
       when(all_left, bell_disarm(LEFT));
       when(!due[LEFT], break);
       perhaps(arrive(LEFT)) /* or it has a turn for another reason */
    od;
    driver_ended = true
}

active [2] proctype visitor() {
    byte before;
#ifdef LOOKS_BEFORE_COUNTING
    before = visitors;
    visitors = visitors + ONE_VISITOR;
#else
    atomic { before = visitors; visitors = visitors + ONE_VISITOR };
#endif
    assert(before & HAS_CLOSED || !driver_ended);
    visitors = visitors - ONE_VISITOR;
    bell_ring(LEFT, ONE_VISITOR)
}
