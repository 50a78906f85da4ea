/*
 * A pump and a boundary, on two loops. The source may pause, end, fall silent or block for good inside
 * a request, and the consumer may abandon at any time. Items come once and in order; none that was
 * published stays unseen; a willing source is not left starved; the pipe outlives its users.
 *
 * Each operation on an SPSC ring reads or writes one index of the other side's, so it is one step.
 *
 * mirrors rs/boundary.c: count_filled turn_to_next_chunk recycle look look_or_wait boundary_pull
 * mirrors rs/boundary.c: boundary_step on_pump_end boundary_start boundary_close boundary_destroy
 * mirrors rs/pump.c: filled add_items find_room seal produce pump_step
 * mirrors rs/flow.h: landing_publish
 *
 * case ONE_CHUNK: there is one chunk of one item, and the consumer may abandon
 * fault NO_LOOK_FOR_ROOM: a starved pump does not look again after arming its bell
 * fault RINGS_WITHOUT_EXCHANGE: a ringer does not make sure that the wake-up is its to send
 * fault SILENT_ABANDON: the consumer does not ring when it leaves
 * case TWO_CHUNKS: there are two chunks of two items
 * fault NO_TIMER: the consumer trusts a producer that has not fenced
 * case FOUR_CHUNKS: there are four chunks of one item, so that room is announced by halves
 */
#if defined(ONE_CHUNK)
#define CHUNKS 1
#define CHUNK_ITEMS 1
#define ITEMS 2
#elif defined(TWO_CHUNKS)
#define CHUNKS 2
#define CHUNK_ITEMS 2
#define ITEMS 5
#else
#define CHUNKS 4
#define CHUNK_ITEMS 1
#define ITEMS 5
#endif

#define WAKEUPS 3
#define CONSUMER 0
#define PRODUCER 1
#define PUMP_END 2
#include "wakeup.inc"

#define CHUNK_SEALED 1
#define ITEM_ADDED 2
#define ROOM_MADE 4
#define ABANDONED 8
#define NO_CHUNK 255

mtype = { MORE, WAIT, SILENT, BLOCKED, DONE };

chan sealed_ring = [CHUNKS] of { byte };
chan spare_ring = [CHUNKS] of { byte };
byte item[CHUNKS * CHUNK_ITEMS], published, gone;
bool producing, abandoned, started, destroyed;
mtype fate; /* of the source, when the pump last rested */

/* A store of `published` that a later load has passed; and whether it is older than the timer. */
bool lagging, timer_must_wait;

/* The producer. */

inline publish() {
    atomic {
        assert(!item[chunk * CHUNK_ITEMS + filled]);
        item[chunk * CHUNK_ITEMS + filled] = published + 1;
        published++;
        filled++
    }
}

/*
 * No fence parts the store from the look at the bell, so the look may come first. The one assumption
 * about time is that such a store lands before a timer that was started after it fires.
 */
inline add_item() {
    if
    :: publish(); bell_ring(CONSUMER, ITEM_ADDED)
    :: atomic { !bell_wants(CONSUMER, ITEM_ADDED) -> lagging = true };
       atomic { publish(); lagging = false; timer_must_wait = false }
    fi
}

inline request() {
    if
    :: before + filled < ITEMS -> add_item()
    :: before + filled < ITEMS -> input = WAIT
    :: input = SILENT
    :: input = DONE
    :: true -> fate = BLOCKED; end_blocked: false
    fi
}

inline seal() {
    atomic { sealed_ring ! chunk; chunk = NO_CHUNK; before = published; filled = 0 };
    bell_ring(CONSUMER, CHUNK_SEALED)
}

inline produce() {
    do
    :: input == MORE && !abandoned ->
        when(chunk == NO_CHUNK, atomic { when(len(spare_ring), spare_ring ? chunk) });
        if
        :: chunk == NO_CHUNK -> break
        :: chunk != NO_CHUNK -> request(); when(filled == CHUNK_ITEMS, seal())
        :: atomic { chunk != NO_CHUNK -> queued = true }; break /* its slice is over */
        fi
    :: else -> break
    od
}

inline pump_step() {
    producing = true;
    produce();
    atomic { starved = input == MORE && chunk == NO_CHUNK; producing = false };
    when(input != DONE, bell_arm(PRODUCER, (starved -> ROOM_MADE | ABANDONED : ABANDONED)));
    when(filled, bell_ring(CONSUMER, CHUNK_SEALED));
    atomic { fate = input; when(abandoned, closing = input != DONE; starved = false) };
#ifndef NO_LOOK_FOR_ROOM
    when(starved, atomic { queued = queued || len(spare_ring) });
#endif
    starved = false
}

active proctype pump() {
    mtype input = MORE;
    byte chunk = NO_CHUNK, before, filled;
    bool queued = true, starved, closing;
    started;
end:
    do
    :: atomic { arrive(PRODUCER); queued = true }
    :: atomic { input == WAIT && !closing -> input = MORE; queued = true }
    :: atomic { closing -> closing = false; input = DONE; queued = true }
    :: atomic { queued -> queued = false; assert(!destroyed); bell_disarm(PRODUCER) };
       pump_step();
       when(input == DONE && !due[PRODUCER], break)
    od;
    wake(PUMP_END)
}

/* The consumer. */

#define count_filled (published - before < CHUNK_ITEMS -> published - before : CHUNK_ITEMS)
#define has_items (taken < known)

inline turn_to_next_chunk() {
    at = (at + 1) % CHUNKS;
    before = before + known;
    taken = 0;
    known = 0;
    sealed = false
}

inline recycle() {
    atomic { spare_ring ! at; turn_to_next_chunk() };
    when(bell_wants(PRODUCER, ROOM_MADE),
         when(2 * len(spare_ring) >= CHUNKS, bell_ring(PRODUCER, ROOM_MADE)))
}

inline look(into_unfinished) {
    do
    :: has_items -> break
    :: else ->
        when(sealed, recycle());
        if
        :: atomic {
               len(sealed_ring) -> assert(sealed_ring ? [eval(at)]); sealed_ring ? _;
               sealed = true; streaming = true; known = CHUNK_ITEMS
           }
        :: !len(sealed_ring) -> when(into_unfinished, known = count_filled); break
        fi
    od
}

inline start_timer() {
#ifdef NO_TIMER
    when(was_streaming, atomic { timer_set = true; timer_runs = true })
#else
    atomic { timer_set = true; timer_runs = true; timer_must_wait = lagging }
#endif
}

inline look_or_wait() {
    do
    :: when(timer_set, atomic { timer_runs = false; timer_set = false; timer_must_wait = false });
       look(pump_ended);
       when(has_items || pump_ended, break);
       was_streaming = streaming;
       when(was_streaming, perhaps(look(false); when(has_items, break))); /* lingering */
       bell_arm(CONSUMER, (was_streaming -> CHUNK_SEALED : CHUNK_SEALED | ITEM_ADDED));
       was_producing = producing;
       look(!was_streaming || !was_producing);
       if
       :: has_items -> bell_disarm(CONSUMER); break
       :: !has_items && was_streaming && !was_producing -> streaming = false
       :: else -> when(was_producing, start_timer()); break
       fi
    od;
    atomic { was_streaming = false; was_producing = false }
}

inline take_item() {
    assert(item[at * CHUNK_ITEMS + taken] == gone + 1);
    item[at * CHUNK_ITEMS + taken] = 0;
    taken++;
    gone++
}

inline boundary_step() {
    if
    :: atomic { timer_set && !timer_runs -> timer_set = false; streaming = false };
       if
       :: bell_wants(CONSUMER, ITEM_ADDED) -> look(true); when(has_items, look_or_wait())
       :: else -> look_or_wait()
       fi
    :: else -> look_or_wait()
    fi
}

inline on_pump_end() {
    pump_ended = true;
    bell_disarm(CONSUMER);
    when(!closing, look(true))
}

inline boundary_close() {
    atomic { closing = true; may_abandon = false; timer_runs = false; queued = true };
    bell_disarm(CONSUMER);
    abandoned = true;
#ifndef SILENT_ABANDON
    bell_ring(PRODUCER, ABANDONED)
#endif
}

inline boundary_destroy() {
    do
    :: known = count_filled;
       when(known == 0, break);
       do
       :: has_items -> assert(abandoned_early); take_item()
       :: else -> break
       od;
       turn_to_next_chunk()
    od;
    destroyed = true
}

active proctype boundary() {
    byte at, before, taken, known;
    bool sealed, streaming, timer_set, timer_runs, pump_ended, was_streaming, was_producing;
    bool queued, closing, may_abandon, abandoned_early;
    atomic {
        for (at : 0 .. CHUNKS - 1) { spare_ring ! at };
        at = 0;
        bell_arm(CONSUMER, CHUNK_SEALED | ITEM_ADDED);
        expect(PUMP_END);
#ifdef ONE_CHUNK
        either(may_abandon);
#endif
        started = true
    };
end:
    do
    :: atomic { arrive(CONSUMER); queued = true }
    :: atomic { arrive(PUMP_END); queued = true }; on_pump_end()
    :: atomic { timer_runs && !timer_must_wait -> timer_runs = false; queued = true }
    :: atomic { !closing && has_items -> take_item() };
       look_or_wait();
       when(pump_ended && !has_items, queued = true)
    :: atomic { may_abandon -> abandoned_early = true }; boundary_close()
    :: atomic { queued -> queued = false };
       when(!closing, boundary_step(); when(pump_ended && !has_items, boundary_close()));
       when(closing && pump_ended && !due[CONSUMER], break)
    od;
    atomic { boundary_destroy() }
}

active proctype at_rest() {
    timeout;
    if
    :: fate == DONE -> assert(destroyed && gone == published && !due[PRODUCER])
    :: fate == SILENT -> assert(!abandoned && gone == published)
    :: else -> assert(fate == BLOCKED && (abandoned || gone == published))
    fi
}
