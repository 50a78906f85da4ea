/* The pool of threads behind weir_via. */
#ifndef WEIR_LIB_EXECUTOR_EXECUTOR_H
#define WEIR_LIB_EXECUTOR_EXECUTOR_H

#include <pthread.h>

#include <weir/executor.h>
#include <weir/node.h>

#include "lib/concurrent.h"

/* Whoever moves a job out of QUEUED decides whether it runs. */
enum {
    JOB_QUEUED,
    JOB_TAKEN,
    JOB_DROPPED
};

/* Freed by its waiter; once DROPPED, by whoever takes it off the queue. */
struct weir_job {
    uint32_t state;
    bool cancelled;
    weir_via_fn *body;
    void *ctx, *out;
    weir_error *error;
    weir_wakeup done;
    weir_list overflow;
    weir__lock interrupt_lock;
    weir_cancel_fn *interrupt;
    void *interrupt_data;
    weir_wakeup *blocked; /* of a run that the body is blocked in */
};

enum {
    RING_SLOTS = 256
};

struct weir_executor {
    weir__lock lock;
    weir_list idle, overflow;
    size_t threads, max_threads;
    weir_duration idle_limit;
    bool stopping, closed;
    bool has_unjoined; /* a thread that retires joins the one before, and is joined by the next */
    pthread_t unjoined;
    uint32_t refs;
    weir_list known;
    char name[16];
    weir__ring ring;
    weir__ring_slot slots[RING_SLOTS];
};

void weir__executor_ref(weir_executor *executor);
void weir__executor_unref(weir_executor *executor);

/* 0, after which `done` is woken unless the job is dropped; or a failure. */
int weir__executor_submit(weir_executor *executor, weir_job *job);

/* Whether the job had not started. It then never will, and the caller must not touch it again. */
bool weir__executor_drop(weir_executor *executor, weir_job *job);

/* Have `wakeup`, which is expected, woken if the job is cancelled; at once if it has been. */
void weir__job_block(weir_job *job, weir_wakeup *wakeup);

/* Withdraw that wake-up, unless it has been sent. */
void weir__job_unblock(weir_job *job);

/* After the limits have changed: idle threads look at them, and queued jobs get new threads. */
void weir__executor_rouse(weir_executor *executor);

/* Wait until the jobs are done and the threads have gone. */
void weir__executor_stop(weir_executor *executor);

/* Wait for the jobs of `cpu` and `blk`, and stop their threads. */
void weir__executors_stop(void);

#endif
