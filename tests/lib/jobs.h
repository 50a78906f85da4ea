/* Jobs that stay on their thread until a test lets them go. */
#ifndef TESTS_LIB_JOBS_H
#define TESTS_LIB_JOBS_H

#include "tests/lib/tasks.h"

/* A held job posts `entered`, and then waits for `released`. */
static sem_t entered, released;

static inline void set_up_jobs(void) {
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
}

#define JOB_SUITE(name)                                                                            \
    TestSuite(name, .timeout = TEST_SECONDS, .init = set_up_jobs, .fini = expect_nothing_left)

static inline weir_task *job_on(weir_executor *executor, weir_via_fn *body, void *ctx) {
    return weir_via(executor, &counted_type, body, ctx);
}

static inline int tell_thread(UNUSED weir_job *job, UNUSED void *ctx, void *out) {
    return give(out, gettid());
}

/* Gives 1 if it was cancelled meanwhile, and otherwise 0. */
static inline int hold(weir_job *job, UNUSED void *ctx, void *out) {
    sem_post(&entered);
    wait_for(&released);
    return give(out, weir_job_check(job) == WEIR_ECANCELED);
}

static inline void launch_held(struct launched *run, weir_executor *executor) {
    launch(run, weir_worker(0), job_on(executor, hold, NULL));
    wait_for(&entered);
}

#endif
