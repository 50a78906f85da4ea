/** @file
 * Ports: where independent tasks and threads meet.
 *
 * Every function here may be called from any thread, with locks held: waking a waiter only queues
 * it. Waiters are served in order of arrival. An operation that need not wait succeeds even in a
 * cancelled process; one that is waiting fails with WEIR_ECANCELED and leaves no mark; one that was
 * served first succeeds. What a losing child of a race or a join took directly goes back, to the
 * front.
 *
 * Ports are counted. The tasks made from one keep it alive, and its last reference drops what it
 * holds. A constructor returns NULL, with the current error set, on failure, and every function
 * refuses a NULL port with an error.
 */
#ifndef WEIR_PORT_H
#define WEIR_PORT_H

#include <weir/describe.h>

WEIR_BEGIN_DECLS

/** A dataflow variable: assigned once, read by any number. */
typedef struct weir_dfv weir_dfv;

/** An unbound variable. */
WEIR_API WEIR_MUST_USE weir_dfv *weir_dfv_new(const weir_type *type);

/** Take another reference. */
WEIR_API weir_dfv *weir_dfv_ref(weir_dfv *dfv);

/** Give up a reference. */
WEIR_API void weir_dfv_unref(weir_dfv *dfv);

/**
 * Bind @p dfv to a copy of @p value; a void one needs no memory.
 * @return 1; 0 if it was bound already; or a failure.
 */
WEIR_API int weir_dfv_assign(weir_dfv *dfv, const void *value);

/** Wait until @p dfv is bound, and give a copy of its value. */
WEIR_NEW weir_task *weir_dfv_deref(weir_dfv *dfv);

/** A mailbox: an unbounded queue. For backpressure, use a weir_channel. */
typedef struct weir_mbx weir_mbx;

/** An empty mailbox. */
WEIR_API WEIR_MUST_USE weir_mbx *weir_mbx_new(const weir_type *type);

/** Take another reference. */
WEIR_API weir_mbx *weir_mbx_ref(weir_mbx *mbx);

/** Give up a reference. */
WEIR_API void weir_mbx_unref(weir_mbx *mbx);

/** Append a copy of @p value. Never waits. @return 0 or a failure. */
WEIR_API int weir_mbx_post(weir_mbx *mbx, const void *value);

/** Wait for the oldest item and remove it. */
WEIR_NEW weir_task *weir_mbx_fetch(weir_mbx *mbx);

/** A rendezvous: a giver and a taker wait for each other. */
typedef struct weir_rdv weir_rdv;

/** A rendezvous with no one waiting. */
WEIR_API WEIR_MUST_USE weir_rdv *weir_rdv_new(const weir_type *type);

/** Take another reference. */
WEIR_API weir_rdv *weir_rdv_ref(weir_rdv *rdv);

/** Give up a reference. */
WEIR_API void weir_rdv_unref(weir_rdv *rdv);

/** Wait until a taker has a copy of @p value. */
WEIR_NEW weir_task *weir_rdv_give(weir_rdv *rdv, const void *value);

/** Wait for a giver, and give its value. */
WEIR_NEW weir_task *weir_rdv_take(weir_rdv *rdv);

/** A counting semaphore. */
typedef struct weir_sem weir_sem;

/** A semaphore with @p permits, which may be 0. */
WEIR_API WEIR_MUST_USE weir_sem *weir_sem_new(size_t permits);

/** Take another reference. */
WEIR_API weir_sem *weir_sem_ref(weir_sem *sem);

/** Give up a reference. */
WEIR_API void weir_sem_unref(weir_sem *sem);

/** Wait for a permit. */
WEIR_NEW weir_task *weir_sem_acquire(weir_sem *sem);

/** Add a permit, even beyond the first count. @return 0 or a failure. */
WEIR_API int weir_sem_release(weir_sem *sem);

/** Acquire a permit, run @p task, and release the permit when that has ended in any way. */
WEIR_NEW weir_task *weir_holding(weir_sem *sem, weir_task *task);

WEIR_END_DECLS
#endif
