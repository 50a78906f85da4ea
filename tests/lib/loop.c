#include "tests/lib/tasks.h"

SUITE(loop);

static int tell_thread(UNUSED void *ctx, void *out) {
    return give(out, gettid());
}

static weir_task *thread_id(void) {
    return weir_call(&counted_type, tell_thread, NULL);
}

Test(loop, no_thread_starts_until_one_is_needed) {
    size_t before = threads_named("");
    expect(weir_worker(0) && weir_cpu() && weir_blk());
    weir_unref(weir_on(weir_worker(0), nap(0)));
    expect_eq(weir_run(fiber(await_it, weir_timeout(nap(1), WEIR_FOREVER)), NULL), 0);
    expect_eq(run_number(thread_id()), gettid());
    expect_eq(threads_named(""), before);
    catch_up(weir_worker(3));
    expect_eq(threads_named("weir-"), 1);
    expect_eq(threads_named("weir-worker-3"), 1);
}

static int expect_loop(void *loop, UNUSED void *out) {
    expect(weir_loop_current() == loop);
    return 0;
}

Test(loop, current_is_the_one_that_runs_the_callback) {
    weir_loop *loop = weir_loop_new(), *worker = weir_worker(1);
    weir_task *remote = weir_on(worker, weir_call(&weir_void_type, expect_loop, worker));
    expect_eq(
        weir_loop_run(loop, in_turn(remote, weir_call(&weir_void_type, expect_loop, loop)), NULL),
        0);
    expect(!weir_loop_current());
    weir_loop_free(loop);
}

Test(loop, workers_are_numbered_and_run_themselves) {
    expect(weir_worker(0) == weir_worker(0) && weir_worker(0) != weir_worker(1));
    expect(weir_worker(WEIR_MAX_WORKERS - 1) && !weir_worker(WEIR_MAX_WORKERS));
    expect_error(weir_loop_run(weir_worker(0), number(1), NULL), WEIR_EINVAL, "weir_on");
}

Test(loop, on_brings_back_each_outcome) {
    weir_loop *worker = weir_worker(0);
    expect(run_number(weir_on(worker, thread_id())) != gettid());
    expect_eq(run_number(in_turn(weir_on(worker, nap(0)), thread_id())), gettid());
    expect_error(weir_run(weir_on(worker, failing(-EIO, "there")), NULL), -EIO, "there");
    expect_eq(run_number(cancelled_at(1, weir_on(worker, never()))), WEIR_ECANCELED);
    expect_eq(run_number(cancelled_at(0, weir_on(worker, on_cancel(number(4))))), 4);
}

Test(loop, on_nests_and_may_name_its_own_loop) {
    weir_loop *home = weir_loop_new(), *a = weir_worker(0), *b = weir_worker(1);
    weir_task *task = weir_on(a, weir_on(a, weir_on(b, weir_on(home, thread_id()))));
    struct counted out;
    expect_eq(unwrap(weir_loop_run(home, task, &out), &out), gettid());
    weir_loop_free(home);
}

static int try_to_block(UNUSED void *ctx, UNUSED void *out) {
    weir_loop *other = weir_loop_new();
    expect_error(weir_run(number(1), NULL), WEIR_EDEADLK, "weir_run");
    expect_error(weir_loop_run(other, number(1), NULL), WEIR_EDEADLK, "weir_");
    expect_error(weir_shutdown(), WEIR_EDEADLK, "weir_shutdown");
    weir_loop_free(other); /* the leak checker sees it if this does nothing */
    return 0;
}

static int try_in_fiber(UNUSED weir_proc *p, void *ctx, void *out) {
    return try_to_block(ctx, out);
}

static int try_in_job(UNUSED weir_job *job, void *ctx, void *out) {
    return try_to_block(ctx, out);
}

Test(loop, blocking_calls_are_refused_in_callbacks_fibers_and_jobs) {
    weir_task *callback = weir_call(&weir_void_type, try_to_block, NULL);
    weir_task *remote = weir_on(weir_worker(0), weir_ref(callback));
    weir_task *job = weir_via(weir_blk(), &weir_void_type, try_in_job, NULL);
    expect_eq(weir_run(in_turn(callback, in_turn(remote, job)), NULL), 0);
    expect_eq(weir_run(fiber(try_in_fiber, NULL), NULL), 0);
}

static int run_from_job(UNUSED weir_job *job, void *loop, UNUSED void *out) {
    return weir_loop_run(loop, nap(0), NULL);
}

static void *run_second(void *loop) {
    expect_error(weir_loop_run(loop, number(1), NULL), WEIR_EINVAL, "another thread");
    return NULL;
}

static int let_another_thread_try(void *loop, UNUSED void *out) {
    pthread_t other;
    pthread_create(&other, NULL, run_second, loop);
    return -pthread_join(other, NULL);
}

Test(loop, one_thread_runs_it_at_a_time) {
    weir_loop *loop = weir_loop_new();
    expect_eq(weir_loop_run(loop, weir_call(&weir_void_type, let_another_thread_try, loop), NULL),
              0);
    expect_eq(weir_loop_run(loop, weir_via(weir_blk(), &weir_void_type, run_from_job, loop), NULL),
              WEIR_EDEADLK);
    weir_loop_free(loop);
}

static void record_end(UNUSED void *ctx, const weir_error *error, const void *value) {
    expect(!error != !value);
    record(!error ? 'v' : weir_error_code(error) == WEIR_ECANCELED ? 'c' : 'e');
}

static int start_here(void *task, UNUSED void *out) {
    int result = weir_start(weir_loop_current(), task, record_end, NULL, NULL);
    record('s');
    return result;
}

Test(loop, start_never_reports_inside_the_call) {
    expect_eq(run_once(in_turn(weir_call(&weir_void_type, start_here, number(1)), nap(1))), 0);
    expect_trace("sv");
}

Test(loop, refused_start_reports_nothing) {
    weir_started *started = (weir_started *)trace;
    expect_error(weir_start(NULL, number(1), record_end, NULL, &started), WEIR_EINVAL,
                 "weir_start");
    expect(!started);
    expect_error(weir_start(weir_worker(0), NULL, record_end, NULL, NULL), WEIR_EINVAL,
                 "weir_start");
    expect_error(weir_start(weir_worker(0), weir_never(NULL), record_end, NULL, NULL), WEIR_EINVAL,
                 "weir_never");
    expect_trace("");
}

Test(loop, started_task_goes_on_across_runs_without_its_handle) {
    weir_loop *loop = weir_loop_new_virtual(0);
    weir_started *started;
    expect_eq(weir_start(loop, after(5, failing(-EIO, "x")), record_end, NULL, &started), 0);
    weir_started_unref(started);
    expect_eq(weir_loop_run(loop, nap(4), NULL), 0);
    expect_trace("");
    expect_eq(weir_loop_run(loop, nap(2), NULL), 0);
    expect_trace("e");
    weir_loop_free(loop);
}

Test(loop, free_cancels_and_waits_even_for_what_has_not_begun) {
    FOR_EACH_SEED(seed) {
        weir_loop *loop = weir_loop_new_virtual(seed);
        weir_started *started;
        expect_eq(weir_start(loop, on_cancel(after(5, number(1))), record_end, NULL, &started), 0);
        expect_eq(weir_loop_run(loop, nap(1), NULL), 0);
        expect_eq(weir_start(loop, never(), record_end, NULL, NULL), 0);
        weir_loop_free(loop);
        expect_trace("cv");
        weir_cancel(started);
        weir_started_unref(started);
    }
}

static void *cancel_it(void *started) {
    weir_cancel(started);
    return NULL;
}

Test(loop, cancels_from_two_threads_race_the_end) {
    for (unsigned round = 0; round < 300; round++) {
        struct launched run;
        pthread_t other;
        launch(&run, weir_worker(0), round % 3 ? after(0, number(1)) : never());
        pthread_create(&other, NULL, cancel_it, run.started);
        dither(round);
        weir_cancel(run.started);
        pthread_join(other, NULL);
        int64_t outcome = land(&run);
        expect(outcome == WEIR_ECANCELED || (round % 3 && outcome == 1));
    }
}

Test(loop, shutdown_cancels_waits_and_leaves_no_thread) {
    for (int round = 0; round < 3; round++) {
        struct launched parked, tidy;
        launch(&parked, weir_worker(0), weir_on(weir_worker(1), never()));
        launch(&tidy, weir_worker(1), on_cancel(weir_on(weir_worker(2), after(2, number(1)))));
        expect_eq(weir_shutdown(), 0);
        expect(parked.outcome == WEIR_ECANCELED && tidy.outcome == 1);
        land(&parked);
        land(&tidy);
        eventually(threads_named("weir-") == 0); /* the kernel lists a joined thread for a moment */
    }
}

Test(loop, idle_loop_sleeps_in_the_kernel) {
    struct timespec before, after;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
    expect_eq(weir_run(nap(300), NULL), 0);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
    expect((after.tv_sec - before.tv_sec) * 1000 + (after.tv_nsec - before.tv_nsec) / 1000000 <
           150);
}

Test(loop, virtual_year_passes_at_once) {
    expect_always(nap(365 * 86400000UL), 0, 365 * 86400000UL);
}

static int doze(UNUSED weir_job *job, UNUSED void *ctx, void *out) {
    usleep(3000);
    return give(out, 1);
}

Test(loop, virtual_time_stands_still_during_a_job) {
    expect_always(any(after(1, number(2)), weir_via(weir_blk(), &counted_type, doze, NULL)), 1, 0);
}

Test(loop, virtual_time_does_not_jump_over_another_loops_work) {
    weir_task *remote = weir_on(weir_worker(0), after(2, number(1)));
    expect_eq(run_once(weir_timeout(remote, weir_seconds(TEST_SECONDS))), 0);
}

static void trace_simultaneous_events(uint64_t seed, char order[7]) {
    weir_task *tasks[6];
    for (int i = 0; i < 6; i++)
        tasks[i] = after(5, note((char)('a' + i)));
    expect_run(seed, weir_join(tasks, 6, &weir_void_type, NULL, NULL), 0, 5);
    memcpy(order, trace, 7);
    trace[0] = '\0';
}

Test(loop, seed_shuffles_simultaneous_events_reproducibly) {
    char orders[8][7], again[7];
    int changes = 0;
    FOR_EACH_SEED(seed) {
        trace_simultaneous_events(seed, orders[seed]);
        trace_simultaneous_events(seed, again);
        expect_text(again, orders[seed]);
        changes += seed && strcmp(orders[seed], orders[seed - 1]) != 0;
    }
    expect_text(orders[0], "abcdef");
    expect(changes >= 5);
}
