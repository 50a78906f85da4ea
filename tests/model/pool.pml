/*
 * Borrowers share a pool, which may be closed at any time and is released by its last user. A borrower
 * may be cancelled; making, or a check, may fail; an idle instance may expire. No instance has two
 * holders, no borrower waits in vain, all that is made is finalized, and the core is freed once, last.
 *
 * Only `closed` and the count are used without the lock, so a locked section is one step, unless it
 * wakes someone.
 *
 * mirrors flows/pool/borrow.c: ask take_idle borrow_step borrow_cancel make on_made fail_to_make
 * mirrors flows/pool/borrow.c: got_expired_instance pool_release
 * mirrors flows/pool/upkeep.c: weir__core_unref unlock_and_check_drained weir__pool_free_slot
 * mirrors flows/pool/upkeep.c: start_chore on_finalized weir__pool_finalize shelve recycle on_checked
 * mirrors flows/pool/upkeep.c: weir_lease_unref take_back_with_care start_reaper on_reaper_woken
 * mirrors flows/pool/upkeep.c: put_back weir__pool_begin_closing
 *
 * case CONTENDED: two borrowers want one slot, which is leased
 * fault KEEPS_SLOT_ON_CANCEL: a cancelled borrower keeps the slot that it was granted
 * fault SLOT_PASSES_WAITERS: a slot is set free though a borrower waits
 * fault SHELVES_WHEN_CLOSED: an instance that comes back to a closed pool is kept
 * case EXPIRING: a borrower joins a holder in a pool of two, whose instances expire
 * fault DRAINED_UNDER_REAPER: the pool counts as drained while its reaper runs
 */
#ifdef EXPIRING
#define BORROWERS 1
#define SIZE 2
#else
#define BORROWERS 2
#define SIZE 1
#endif

#define WAKEUPS BORROWERS
#include "wakeup.inc"

#define NOTHING 0
#define AN_INSTANCE 1
#define A_SLOT 2
#define A_REFUSAL 3

/* Instances are alike, so they are counted by state. One is leased from the start. */
byte used = 1, live = 1, leased = 1, idle, checking, finalizing;
bool lock, closed, drained, freed;
bool reaping, reaper_handle, reaper_cancelled;
chan waiters = [BORROWERS] of { byte };
byte granted[BORROWERS], refs = 2, users = BORROWERS + 1;

#define locked !lock -> assert(!freed)
#ifdef DRAINED_UNDER_REAPER
#define is_drained (closed && !used)
#else
#define is_drained (closed && !used && !reaping)
#endif

inline core_unref() {
    atomic { assert(refs); refs--; freed = !refs }
}

inline assign_drained() {
    atomic { when(emptied, assert(!freed && !live && !reaping); drained = true); emptied = false }
}

inline free_slot() {
    if
#ifdef SLOT_PASSES_WAITERS
    :: atomic { locked; used--; emptied = is_drained };
#else
    :: atomic { len(waiters) && locked; waiters ? waiter; granted[waiter] = A_SLOT };
       atomic { wake(waiter); waiter = 0 }
    :: atomic { !len(waiters) && locked; used--; emptied = is_drained };
#endif
       assign_drained();
       core_unref()
    fi
}

inline start_chore(chores) {
    atomic { assert(!freed); refs++ };
    atomic { locked; chores++ };
    core_unref()
}

inline finalize_all() {
    do
    :: atomic { swept -> swept-- }; start_chore(finalizing)
    :: !swept -> break
    od
}

inline start_reaper() {
    refs++;
    reaper_handle = true;
    reaping = true
}

/* start.pml shows that the cancel, which follows the unlock, reaches this reaper or none. */
inline take_and_stop_reaper() {
    reaper_cancelled = reaper_cancelled || reaper_handle;
    reaper_handle = false
}

#ifdef SHELVES_WHEN_CLOSED
#define refuses false
#else
#define refuses closed
#endif

inline recycle() {
    if
    :: refuses && !lock -> start_chore(finalizing)
    :: atomic {
           !refuses && len(waiters) && locked;
           waiters ? waiter; granted[waiter] = AN_INSTANCE
       };
       atomic { wake(waiter); waiter = 0 }
    :: atomic {
           !refuses && !len(waiters) && locked;
           idle++;
#ifdef EXPIRING
           if
           :: !reaping -> start_reaper()
           :: else -> perhaps(take_and_stop_reaper())
           fi
#endif
       }
    fi
}

inline lease_drop() {
    if
    :: recycle()
    :: start_chore(finalizing)
#ifndef EXPIRING
    :: start_chore(checking)
#endif
    fi
}

inline begin_closing() {
    atomic { locked; take_lock(lock); closed = true };
    do
    :: atomic {
           len(waiters) -> waiters ? waiter; granted[waiter] = A_REFUSAL; wake(waiter); waiter = 0
       }
    :: !len(waiters) -> break
    od;
    atomic {
        swept = idle; idle = 0; take_and_stop_reaper(); emptied = is_drained; drop_lock(lock)
    };
    assign_drained();
    finalize_all()
}

inline pool_unref() {
    if
    :: atomic { users > 1 -> users-- }
    :: atomic { users == 1 -> users-- }; begin_closing(); core_unref()
    fi
}

inline ask() {
    atomic {
        locked;
        if
        :: closed -> granted[_pid] = A_REFUSAL
        :: !closed && idle -> idle--; granted[_pid] = AN_INSTANCE
        :: !closed && !idle && used < SIZE -> granted[_pid] = A_SLOT; used++; refs++
        :: else -> expect(_pid); waiters ! _pid
        fi
    }
}

inline borrow_cancel() {
    atomic {
        locked;
        cancelled = true;
        when(waiters ?? [eval(_pid)], waiters ?? eval(_pid); withdraw(_pid))
    }
}

inline make() {
    if
    :: free_slot()
    :: atomic { locked; live++; assert(live <= SIZE); has_lease = !closed };
       when(!has_lease, start_chore(finalizing))
    fi
}

active [BORROWERS] proctype borrower() {
    byte waiter, swept;
    bool cancelled, has_lease, emptied;
    do
    :: ask();
       if
#ifdef EXPIRING
       :: atomic { !due[_pid] && granted[_pid] == AN_INSTANCE -> granted[_pid] = NOTHING };
          start_chore(finalizing)
#endif
       :: break
       fi
    od;
    when(due[_pid], perhaps(borrow_cancel()); when(due[_pid], arrive(_pid)));
    if
    :: granted[_pid] == AN_INSTANCE -> has_lease = true
    :: granted[_pid] == A_SLOT && !cancelled && !closed -> make()
#ifdef KEEPS_SLOT_ON_CANCEL
    :: granted[_pid] == A_SLOT && !cancelled && closed -> free_slot()
#else
    :: granted[_pid] == A_SLOT && (cancelled || closed) -> free_slot()
#endif
    :: else -> assert(cancelled || closed)
    fi;
    atomic { granted[_pid] = NOTHING; cancelled = false; leased = leased + has_lease };
    pool_unref();
    when(has_lease,
         atomic { assert(leased + idle <= live); leased--; has_lease = false }; lease_drop())
}

active proctype holder() {
    byte waiter;
    leased--;
    lease_drop()
}

active proctype closer() {
    byte waiter, swept;
    bool emptied;
    perhaps(begin_closing());
    pool_unref()
}

inline on_reaper_woken() {
    atomic {
        locked;
        reaper_handle = false;
        reaper_cancelled = false;
        reaping = false;
        do
        :: idle -> idle--; swept++
        :: break
        od;
        when(idle, start_reaper());
        emptied = is_drained
    };
    assign_drained();
    finalize_all();
    core_unref()
}

active proctype home() {
    byte waiter, swept;
    bool emptied, time_passes;
    either(time_passes);
end:
    do
    :: atomic { finalizing && locked; finalizing--; live-- }; free_slot()
    :: atomic { checking -> checking-- };
       if
       :: !closed -> recycle()
       :: start_chore(finalizing)
       fi
#ifdef EXPIRING
    :: reaping && (reaper_cancelled || time_passes) -> on_reaper_woken()
#endif
    od
}

active proctype at_rest() {
    timeout -> assert(drained && freed && !live && !used)
}
