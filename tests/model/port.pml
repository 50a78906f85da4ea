/*
 * Two items, one posted and one from a giver that waits, go to two takers. Any wait may be cancelled,
 * and a taker may give its item back. Each wait has one outcome; each item is kept once, is still in
 * the port, or went with a withdrawn giver; and no taker waits beside an item.
 *
 * mirrors lib/port/exchange.c: hand_over offer unpack take_begin post weir__port_give_back
 * mirrors lib/port/exchange.c: give_begin give_cancel give_finish
 * mirrors lib/port/port.c: weir__port_withdraw weir__port_cancel_taker
 * mirrors lib/task/wait.h: wait_enlist wait_withdraw wait_finish
 *
 * case EXCHANGE: hand-overs race with cancels
 * fault CANCEL_ALWAYS_WINS: a cancel withdraws a wait that has been served
 * fault WAKES_BEFORE_MOVING: a taker is woken before its value is written
 * fault FREES_GIVER_EARLY: a giver is woken before its value is read
 * fault GIVES_BACK_PAST_TAKERS: an item that is given back is queued though a taker waits
 */
#define WAKEUPS 3 /* of two takers and the giver */
#define GIVER 2
#include "wakeup.inc"

#define POSTED 1
#define GIVEN 2
#define NEVER_TAKEN 255

chan takers = [2] of { byte };
chan items = [2] of { byte, byte, bool }; /* sorted: the ticket, the value, whether it has a giver */
byte served, ticket[2], out[2], scratch, fates[GIVEN + 1];

/* Nothing that the lock guards is read without it, so each locked section is one step. */

inline lend(to) {
    served++;
    ticket[to] = served
}

inline offer(order, value, has_giver) {
    if
    :: atomic {
#ifdef GIVES_BACK_PAST_TAKERS
           order == NEVER_TAKEN &&
#endif
           len(takers) -> takers ? taker; lend(taker)
       };
#ifdef WAKES_BEFORE_MOVING
       wake(taker);
       out[taker] = value
#else
       out[taker] = value;
       wake(taker)
#endif
    :: atomic {
#ifdef GIVES_BACK_PAST_TAKERS
           order != NEVER_TAKEN ||
#endif
           !len(takers) -> when(has_giver, expect(GIVER)); items !! order, value, has_giver
       }
    fi
}

inline unpack() {
#ifdef FREES_GIVER_EARLY
    when(from_giver, wake(GIVER); got = scratch);
    out[_pid] = got
#else
    out[_pid] = (from_giver -> scratch : got);
    when(from_giver, wake(GIVER))
#endif
}

inline cancel_taker() {
    atomic {
        if
        :: takers ?? [eval(_pid)] -> takers ?? eval(_pid); withdraw(_pid); withdrawn = true
#ifdef CANCEL_ALWAYS_WINS
        :: else -> withdrawn = true
#else
        :: else
#endif
        fi
    }
}

active [2] proctype take() {
    byte got, taker;
    bool from_giver, withdrawn;
    if
    :: atomic { len(items) -> items ? _, got, from_giver; lend(_pid) }; unpack()
    :: atomic { !len(items) -> expect(_pid); takers ! _pid };
       perhaps(cancel_taker());
       if
       :: due[_pid] -> end: arrive(_pid)
       :: else
       fi
    fi;
    if
    :: withdrawn
    :: else ->
        got = out[_pid];
        assert(got);
        if
        :: fates[got]++
        :: offer(ticket[_pid], got, false)
        fi
    fi
}

inline give_cancel() {
    atomic {
        if
        :: items ?? [_, _, true] -> items ?? _, _, true; withdraw(GIVER); withdrawn = true
        :: else
        fi
    }
}

active proctype give() {
    byte taker;
    bool withdrawn;
    scratch = GIVEN;
    offer(NEVER_TAKEN, GIVEN, true);
    perhaps(give_cancel());
    if
    :: due[GIVER] -> end: arrive(GIVER)
    :: else
    fi;
    atomic { when(withdrawn, fates[GIVEN]++); scratch = 0 }
}

active proctype post() {
    byte taker;
    offer(NEVER_TAKEN, POSTED, false)
}

active proctype at_rest() {
    byte value;
    timeout;
    assert(!len(takers) || !len(items));
    assert(due[0] + due[1] == len(takers) && !due[GIVER] == !(items ?? [_, _, true]));
    do
    :: items ? _, value, _ -> fates[value]++
    :: empty(items) -> break
    od;
    assert(fates[POSTED] == 1 && fates[GIVEN] == 1)
}
