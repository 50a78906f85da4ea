#include "tests/lib/tasks.h"

SUITE(async);

static weir_task *async(weir_async_fn *begin, void *ctx) {
    return weir_async(&counted_type, begin, ctx);
}

static void resolve(weir_promise *promise, int64_t value) {
    struct counted counted = counted_new(value);
    weir_resolve(promise, &counted);
    weir_drop(&counted_type, &counted, 1);
}

static int settle_at_once(void *outcome, weir_promise *promise) {
    if ((intptr_t)outcome > 0)
        resolve(promise, (intptr_t)outcome);
    else
        weir_reject(promise, outcome ? weir_fail((int)(intptr_t)outcome, "rejected") : 0);
    return 0;
}

Test(async, may_be_settled_inside_begin) {
    expect_always(async(settle_at_once, (void *)5), 5, 0);
    expect_error(run_once(async(settle_at_once, (void *)-EIO)), -EIO, "rejected");
}

Test(async, rejection_needs_a_failure) {
    expect_error(run_once(async(settle_at_once, NULL)), WEIR_EINVAL, "weir_reject");
}

Test(async, value_that_cannot_be_copied_fails_the_run) {
    expect_error(run_once(weir_async(&uncopyable_type, settle_at_once, (void *)5)), -ENOSPC,
                 "no copy");
}

static void record_cancel(UNUSED void *data) {
    record('c');
}

static void record_destroy(UNUSED void *data) {
    record('d');
}

static int fail_to_begin(UNUSED void *ctx, weir_promise *promise) {
    weir_promise_on_cancel(promise, record_cancel, NULL, record_destroy);
    return weir_fail(-EIO, "cannot begin");
}

Test(async, failure_to_begin_is_the_outcome) {
    expect_error(run_once(async(fail_to_begin, NULL)), -EIO, "cannot begin");
    expect_trace("d");
}

static weir_promise *pending;

static int keep_promise(UNUSED void *ctx, weir_promise *promise) {
    weir_promise_on_cancel(promise, record_cancel, NULL, record_destroy);
    pending = promise;
    return 0;
}

static int resolve_pending(UNUSED void *ctx, UNUSED void *out) {
    resolve(pending, 8);
    record('r');
    return 0;
}

static weir_task *resolved_at(uint64_t millis, weir_task *task) {
    weir_task *resolver = after(millis, weir_call(&weir_void_type, resolve_pending, NULL));
    return any(task, in_turn(resolver, never()));
}

Test(async, run_ends_after_the_settling_call) {
    expect_run(0, resolved_at(5, async(keep_promise, NULL)), 8, 5);
    expect_trace("rd");
}

Test(async, cancel_calls_the_hook_once_and_still_waits) {
    FOR_EACH_SEED(seed) {
        weir_task *task = cancelled_at(2, cancelled_at(1, async(keep_promise, NULL)));
        expect_run(seed, resolved_at(5, task), 8, 5);
        expect_trace("crd");
    }
}

static void reject_as_cancelled(void *promise) {
    weir_reject(promise, WEIR_ECANCELED);
}

static int wait_for_cancel(UNUSED void *ctx, weir_promise *promise) {
    weir_promise_on_cancel(promise, reject_as_cancelled, promise, NULL);
    return 0;
}

Test(async, hook_may_settle_the_promise) {
    expect_always(cancelled_at(3, async(wait_for_cancel, NULL)), WEIR_ECANCELED, 3);
    expect_always(cancelled_at(3, in_turn(weir_compel(nap(4)), async(wait_for_cancel, NULL))),
                  WEIR_ECANCELED, 4);
}

static int hand_over(void *begun, weir_promise *promise) {
    keep_promise(NULL, promise);
    return sem_post(begun);
}

Test(async, another_thread_settles_while_a_cancel_is_on_its_way) {
    sem_t begun;
    sem_init(&begun, 0, 0);
    for (unsigned round = 0; round < 500; round++) {
        struct launched run;
        launch(&run, weir_worker(0), async(hand_over, &begun));
        wait_for(&begun);
        weir_cancel(run.started);
        dither(round);
        if (round % 2)
            resolve(pending, round);
        else
            weir_reject(pending, weir_fail(-EIO, "rejected"));
        expect_eq(land(&run), round % 2 ? (int)round : -EIO);
        expect_trace(trace[0] == 'c' ? "cd" : "d");
    }
}
