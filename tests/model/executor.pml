/*
 * A loop submits jobs, may cancel one at any time, waits for them all, and frees the executor. A job
 * runs once or is dropped, has one outcome, and is freed once; none is stranded in the queue; a
 * running one hears of its cancel once; and no one touches a runner that has gone.
 *
 * The ring holds one job, so that the list behind it is used. channel.pml has the steps of a claim
 * from a ring, and inbox.pml those of the parker; here each is one step.
 *
 * mirrors lib/executor/runner.c: claim_idle hand refill_ring dequeue retire next_job await_job
 * mirrors lib/executor/runner.c: leave_queued run_job run_jobs start_runner place
 * mirrors lib/executor/runner.c: weir__executor_submit weir__executor_drop weir__executor_rouse
 * mirrors lib/executor/runner.c: weir__executor_stop
 * mirrors lib/executor/executor.c: weir_executor_limit
 * mirrors lib/executor/via.c: via_start via_cancel via_step weir_job_on_cancel wake_if_cancelled
 * mirrors lib/executor/via.c: weir__job_block weir__job_unblock
 *
 * case ONE_THREAD: three jobs queue for one thread
 * fault DROPS_WITHOUT_CAS: a cancel looks at the job's state, and then sets it
 * fault IDLES_WITHOUT_LOOKING: a thread does not look at the queue again under the lock
 * fault RETIRES_WHEN_CLAIMED: a thread whose time is up retires though it has been claimed
 * fault FREES_RUNNER_IN_USE: a thread does not wait for whoever hands it a job
 * case TWO_THREADS: three jobs go to two threads, whose limit is lowered to one
 * fault SURPLUS_UNLOCKED: a thread decides to retire without the lock
 * case INTERRUPT: a job waits for its own cancel
 * fault MISSES_EARLY_CANCEL: a job that starts to listen is not told of an earlier cancel
 */
#ifdef INTERRUPT
#define JOBS 1
#else
#define JOBS 3
#endif
#ifdef TWO_THREADS
#define THREADS 2
#else
#define THREADS 1
#endif
#define RUNNERS 2 /* one may start while another is leaving */

/* Jobs count from 1, and each has a wake-up. Wake-up 0 is that of a run which a job is blocked in. */
#define WAKEUPS (JOBS + 1)
#define BLOCKED 0
#define LOOK_AGAIN 255
#include "wakeup.inc"

#define QUEUED 0
#define TAKEN 1
#define DROPPED 2

bool lock, stopping;
byte threads, max_threads = THREADS, ring;
chan overflow = [JOBS] of { byte };
byte idle[RUNNERS], idlers; /* a stack */
byte handed[RUNNERS], in_use[RUNNERS];
bool exists[RUNNERS];

byte state[JOBS + 1];
bool ran[JOBS + 1], freed[JOBS + 1];
bool cancelled, listening, blocked; /* under the first job's `interrupt_lock` */
byte interrupts;

#define has_surplus (threads > max_threads)
#define may_start (!exists[0] || !exists[1])

inline free_job(j) {
    atomic { assert(!freed[j]); freed[j] = true }
}

inline claim_idle() {
    idlers--;
    claimed = idle[idlers];
    idle[idlers] = 0;
    in_use[claimed]++
}

inline hand(j) {
    atomic { assert(exists[claimed] && !handed[claimed]); handed[claimed] = j };
    atomic { assert(exists[claimed]); in_use[claimed]--; claimed = 0 }
}

inline dequeue(into) {
    do
    :: atomic { when(!ring && len(overflow), overflow ? ring) };
       atomic { into = ring; ring = 0 };
       when(into || !len(overflow), break)
    od
}

inline wake_if_cancelled() {
    when(cancelled && blocked, wake(BLOCKED); blocked = false)
}

inline body() {
#ifdef INTERRUPT
    if
    :: atomic { was_cancelled = cancelled; listening = true };
#ifndef MISSES_EARLY_CANCEL
       when(was_cancelled, interrupts++);
#endif
       interrupts;
       listening = false
    :: atomic { expect(BLOCKED); blocked = true; wake_if_cancelled() };
       perhaps(arrive(BLOCKED));
       atomic { when(blocked, withdraw(BLOCKED)); blocked = false };
       when(due[BLOCKED], arrive(BLOCKED))
    fi
#else
    skip
#endif
}

inline run_job() {
    if
    :: atomic { job == LOOK_AGAIN -> job = 0 }
    :: atomic {
           job != LOOK_AGAIN && state[job] == QUEUED ->
           assert(!freed[job] && !ran[job]); state[job] = TAKEN; ran[job] = true
       };
       body()
    :: atomic { job != LOOK_AGAIN && state[job] != QUEUED -> free_job(job); job = 0 }
    fi
}

inline retire() {
    retired = true;
    threads--
}

inline next_job() {
    if
#ifdef SURPLUS_UNLOCKED
    :: has_surplus -> atomic { !lock -> retire() }
#else
    :: has_surplus
#endif
    :: else -> atomic { next = ring; ring = 0 }
    fi;
    if
    :: !next && !retired ->
        take_lock(lock);
#ifndef IDLES_WITHOUT_LOOKING
        when(!has_surplus, dequeue(next));
#endif
        atomic {
            if
            :: has_surplus || (!next && stopping) -> retire()
            :: !has_surplus && !next && !stopping -> idle[idlers] = _pid; idlers++
            :: else
            fi;
            drop_lock(lock)
        }
    :: else
    fi
}

inline retire_if_idle() {
    atomic {
        !lock;
        if
        :: idlers && idle[idlers - 1] == _pid -> idlers--; idle[idlers] = 0; retire()
        :: idlers == 2 && idle[0] == _pid -> idlers--; idle[0] = idle[1]; idle[1] = 0; retire()
#ifdef RETIRES_WHEN_CLAIMED
        :: else -> retire()
#else
        :: else
#endif
        fi
    }
}

inline await_job() {
    perhaps(when(!handed[_pid], retire_if_idle()));
    when(!retired, atomic { handed[_pid] -> next = handed[_pid]; handed[_pid] = 0 })
}

active [RUNNERS] proctype runner() {
    byte job, next;
    bool retired, was_cancelled;
end:
    do
    :: atomic { exists[_pid] -> next = handed[_pid]; handed[_pid] = 0 };
       do
       :: atomic { next -> job = next; next = 0 };
          run_job();
          next_job();
          atomic { when(job, wake(job)); job = 0 };
          when(!next && !retired, await_job())
       :: !next -> break
       od;
       atomic {
#ifndef FREES_RUNNER_IN_USE
           !in_use[_pid];
#endif
           exists[_pid] = false; retired = false
       }
    od
}

/* Leaving needs no lock, so waiting here for a runner's place adds no deadlock. */
inline start_runner(j) {
    atomic {
        may_start -> claimed = exists[0]; handed[claimed] = j; exists[claimed] = true; claimed = 0
    };
    threads++
}

inline submit(j) {
    atomic { take_lock(lock); expect(j) };
    if
    :: atomic { idlers -> claim_idle(); drop_lock(lock) }; hand(j)
    :: !idlers && threads < max_threads -> start_runner(j); drop_lock(lock)
    :: atomic {
           !idlers && threads >= max_threads;
           if
           :: len(overflow) || ring -> overflow ! j
           :: else -> ring = j
           fi
       };
       drop_lock(lock)
    fi
}

inline rouse() {
    take_lock(lock);
    do
    :: atomic { idlers -> claim_idle() }; hand(LOOK_AGAIN)
    :: !idlers -> break
    od;
    do
    :: threads < max_threads -> dequeue(job); when(!job, break); start_runner(job); job = 0
    :: else -> break
    od;
    drop_lock(lock)
}

inline via_cancel(j) {
    atomic {
        !lock;
        when(overflow ?? [eval(j)], overflow ?? eval(j); free_job(j); dropped = true)
    };
    if
    :: dropped
#ifdef DROPS_WITHOUT_CAS
    :: !dropped && state[j] == QUEUED -> state[j] = DROPPED; dropped = true
#else
    :: atomic { !dropped && state[j] == QUEUED -> state[j] = DROPPED; dropped = true }
#endif
    :: atomic {
           !dropped && state[j] != QUEUED;
#ifdef INTERRUPT
           cancelled = true; wake_if_cancelled(); when(listening, interrupts++)
#endif
       }
    fi;
    atomic { when(dropped, withdraw(j); assert(!ran[j])); dropped = false }
}

active proctype loop() {
    byte submitted, victim, claimed, job;
    bool dropped, may_limit = THREADS > 1;
#ifdef INTERRUPT
    victim = 1;
#else
    select(victim : 0 .. JOBS);
#endif
    do
    :: atomic { submitted < JOBS -> submitted++ }; submit(submitted)
    :: victim && victim <= submitted -> via_cancel(victim); victim = 0
    :: atomic { may_limit && !lock -> may_limit = false; max_threads = 1 }; rouse()
    :: submitted == JOBS && !victim -> break
    od;
    for (job : 1 .. JOBS) {
        when(due[job], arrive(job); assert(ran[job]); free_job(job))
    };
    atomic { !lock -> stopping = true; job = 0 };
    rouse();
    !threads && !exists[0] && !exists[1];
    for (job : 1 .. JOBS) {
        assert(freed[job] && !sent[job])
    };
    assert(interrupts <= 1 && !ring && !len(overflow))
}
