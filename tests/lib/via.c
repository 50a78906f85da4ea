/* One job: where it runs, and what a cancel does to it. */
#include "tests/lib/jobs.h"

JOB_SUITE(via);

static pid_t job_thread;

static int end_with(weir_job *job, void *code, void *out) {
    job_thread = gettid();
    expect(!weir_loop_current());
    if ((intptr_t)code == WEIR_ECANCELED) {
        sem_post(&entered);
        eventually(weir_job_check(job) < 0);
    }
    return code ? weir_fail((int)(intptr_t)code, "from the job") : give(out, 0);
}

struct trip {
    weir_executor *executor;
    intptr_t code;
};

static int shift(weir_proc *p, void *ctx, void *out) {
    const struct trip *trip = ctx;
    pid_t home = gettid();
    expect_eq(await_number(p, job_on(trip->executor, end_with, (void *)trip->code)), trip->code);
    expect(!trip->code || strcmp(weir_error_message(), "from the job") == 0);
    expect(job_thread != home && job_thread != getpid());
    expect_eq(gettid(), home);
    return give(out, home);
}

Test(via, waiter_shifts_back_after_success_failure_and_cancel) {
    weir_executor *executors[] = {weir_cpu(), weir_blk(), weir_executor_new("own", 1)};
    const int codes[] = {0, -EIO, WEIR_ECANCELED};
    for (size_t i = 0; i < 9; i++) {
        struct trip trip = {executors[i / 3], codes[i % 3]};
        struct launched run;
        launch(&run, weir_worker(0), weir_sp(&counted_type, shift, &trip));
        if (trip.code == WEIR_ECANCELED) {
            wait_for(&entered);
            weir_cancel(run.started);
        }
        int64_t home = land(&run);
        expect_eq(home, run.thread);
    }
    weir_executor_free(executors[2]);
}

Test(via, long_job_delays_no_timer) {
    struct launched held;
    launch_held(&held, weir_cpu());
    expect_eq(run_number(weir_on(weir_worker(0), after(1, number(1)))), 1);
    sem_post(&released);
    expect_eq(land(&held), 0);
}

Test(via, running_job_is_told_of_a_cancel_and_its_result_stands) {
    struct launched held;
    launch_held(&held, weir_blk());
    weir_cancel(held.started);
    catch_up(weir_worker(0));
    expect(sem_trywait(&held.ended) < 0);
    sem_post(&released);
    expect_eq(land(&held), 1);
}

static int record_run(UNUSED weir_job *job, UNUSED void *ctx, void *out) {
    record('r');
    return give(out, 0);
}

Test(via, cancel_drops_a_queued_job_without_waiting_for_a_thread) {
    weir_executor *one = weir_executor_new("one", 1);
    struct launched held;
    launch_held(&held, one);
    expect_eq(run_number(cancelled_at(1, job_on(one, record_run, NULL))), WEIR_ECANCELED);
    sem_post(&released);
    expect_eq(land(&held), 0);
    weir_executor_free(one);
    expect_trace("");
}

Test(via, job_does_not_start_in_a_process_that_is_already_cancelled) {
    weir_task *late = in_turn(weir_compel(nap(2)), job_on(weir_blk(), record_run, NULL));
    expect_run(0, cancelled_at(1, late), WEIR_ECANCELED, 2);
    expect_trace("");
}

static pid_t hook_thread;

static void interrupt(void *blocker) {
    hook_thread = gettid();
    record('i');
    sem_post(blocker);
}

static int block_until_interrupted(weir_job *job, UNUSED void *ctx, UNUSED void *out) {
    sem_t blocker;
    sem_init(&blocker, 0, 0);
    weir_job_on_cancel(job, interrupt, &blocker);
    sem_post(&entered);
    wait_for(&blocker);
    weir_job_on_cancel(job, NULL, NULL);
    return weir_job_check(job);
}

Test(via, hook_interrupts_a_blocked_job_from_the_waiters_thread) {
    struct launched run;
    launch(&run, weir_worker(0), job_on(weir_blk(), block_until_interrupted, NULL));
    wait_for(&entered);
    weir_cancel(run.started);
    expect_eq(land(&run), WEIR_ECANCELED);
    expect_eq(hook_thread, run.thread);
    expect_trace("i");
}

static int set_hook_late(weir_job *job, void *ctx, void *out) {
    weir_job_on_cancel(job, interrupt, NULL);
    weir_job_on_cancel(job, NULL, NULL);
    hold(job, ctx, out);
    record('s');
    weir_job_on_cancel(job, interrupt, &released);
    expect_eq(hook_thread, gettid());
    return 0;
}

Test(via, removed_hook_is_not_called_and_a_late_one_is_called_at_once) {
    struct launched run;
    launch(&run, weir_worker(0), job_on(weir_blk(), set_hook_late, NULL));
    wait_for(&entered);
    weir_cancel(run.started);
    catch_up(weir_worker(0));
    sem_post(&released);
    expect_eq(land(&run), 1);
    expect_trace("si");
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

static int finish_soon(weir_job *job, void *round, void *out) {
    int calls = 0;
    sem_post(&entered);
    weir_job_on_cancel(job, count_call, &calls);
    dither((unsigned)(uintptr_t)round * 7);
    weir_job_on_cancel(job, NULL, NULL);
    weir_fail(-EIO, "stale");
    return give(out, calls);
}

static int expect_fresh_start(weir_job *job, void *round, void *out) {
    int calls = 0;
    expect_text(weir_error_message(), "");
    weir_job_on_cancel(job, count_call, &calls);
    dither((unsigned)(uintptr_t)round);
    weir_job_on_cancel(job, NULL, NULL);
    return give(out, calls || weir_job_check(job));
}

Test(via, cancel_at_the_end_of_a_job_does_not_reach_the_next) {
    weir_executor *one = weir_executor_new("one", 1);
    for (uintptr_t round = 0; round < 500; round++) {
        struct launched first, next;
        launch(&first, weir_worker(0), job_on(one, finish_soon, (void *)round));
        launch(&next, weir_worker(0), job_on(one, expect_fresh_start, (void *)round));
        wait_for(&entered);
        weir_cancel(first.started);
        int64_t calls = land(&first);
        expect(calls == 0 || calls == 1);
        expect_eq(land(&next), 0);
    }
    weir_executor_free(one);
}

static int wait_for_cancel(weir_job *job, UNUSED void *ctx, UNUSED void *out) {
    int result;
    eventually((result = weir_job_check(job)) < 0);
    return result;
}

Test(via, every_kind_of_wait_reports_a_cancel_alike) {
    weir_dfv *dfv = weir_dfv_new(&counted_type);
    weir_mbx *mbx = weir_mbx_new(&counted_type);
    weir_rdv *rdv = weir_rdv_new(&weir_void_type);
    weir_sem *sem = weir_sem_new(0);
    weir_task *waits[] = {weir_sleep(weir_seconds(1000)),
                          job_on(weir_blk(), wait_for_cancel, NULL),
                          weir_on(weir_worker(0), never()),
                          weir_dfv_deref(dfv),
                          weir_mbx_fetch(mbx),
                          weir_rdv_take(rdv),
                          weir_rdv_give(rdv, NULL),
                          weir_sem_acquire(sem),
                          weir_holding(sem, number(1))};
    weir_dfv_unref(dfv);
    weir_mbx_unref(mbx);
    weir_rdv_unref(rdv);
    weir_sem_unref(sem);
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        expect_error(weir_run(cancelled_at(2, fiber(await_it, waits[i])), NULL), WEIR_ECANCELED,
                     weir_strerror(WEIR_ECANCELED));
}
