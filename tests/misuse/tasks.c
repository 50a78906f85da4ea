/* Tasks, loops, fibers, executors and resources. */
#include <uv.h>

#include "tests/misuse/table.h"

static weir_task *recovery(void *ctx, const weir_error *error) {
    return a_task();
}

static int resolve(void *ctx, weir_promise *promise) {
    weir_resolve(promise, &one);
    return 0;
}

static void nothing(void *data) {
}

static weir_promise *last_use(void) {
    weir_promise *promise = here.promise;
    here.promise = NULL;
    return promise;
}

ROW(weir_value, TYPE, VALUE)
ROW(weir_failure, TYPE, OR(0, WEIR_EINVAL, -EIO), MAY("%s"), "torn")
ROW(weir_call, TYPE, NEED(give_one), NULL)
ROW(weir_sleep, TIME)
ROW(weir_never, TYPE)
ROW(weir_task_map, TASK, TYPE, NEED(same), NULL)
ROW(weir_then, TASK, SAME_TYPE, NEED(task_of), NULL)
ROW(weir_seq, TASK, TASK)
ROW(weir_recover, TASK, NEED(recovery), NULL)
ROW(weir_join, TASKS, TYPE, NEED(combine), NULL)
ROW(weir_gather, TASKS)
ROW(weir_all, TASKS, TYPE, NEED(combine), NULL)
ROW(weir_race, SAME_TYPE, TASKS)
ROW(weir_any, SAME_TYPE, TASKS)
ROW(weir_timeout, TASK, TIME)
ROW(weir_compel, TASK)
QUIET(weir_result_drop, MAY(&(weir_result){0}))
ROW(weir_attempt, TASK)
ROW(weir_absolve, NEED(OR(a_task(), WEIR_ETYPE, weir_attempt(a_task()))), SAME_TYPE)
ROW(weir_retry, TASK, MAY((&(weir_retry_options){SIZE(2), TIME, TIME, OR(-1, WEIR_EINVAL, 2)})),
    NULL)
ROW(weir_async, TYPE, NEED(resolve), NULL)
QUIET_AT(in_async, weir_promise_on_cancel, MAY(here.promise), MAY(nothing), NULL, MAY(nothing))
QUIET_AT(in_async, weir_resolve, MAY(last_use()), VALUE)
QUIET_AT(in_async, weir_reject, MAY(last_use()), OR(0, HARMLESS, -EIO))

FIXTURE(weir_loop, a_loop, weir_loop_new(), weir_loop_free)
FIXTURE(weir_loop, a_virtual_loop, weir_loop_new_virtual(1), weir_loop_free)

static weir_started *start(void) {
    weir_started *started = NULL;
    weir_start(a_loop(), weir_never(I64), NULL, NULL, &started);
    return started;
}

FIXTURE(weir_started, a_start, start(), weir_started_unref)

#define OWN_LOOP OR(weir_worker(0), WEIR_EINVAL, a_loop())
#define REAL_LOOP NEED(OR(a_virtual_loop(), WEIR_EINVAL, OWN_LOOP))

ROW_AT(outside_loops, weir_run_sized, MAY(OWN_LOOP), TASK, MAY(OUT), OUT_SIZE)
MAKER(weir_loop_free, weir_loop_new)
MAKER(weir_loop_free, weir_loop_new_virtual, SIZE(1))
ROW(weir_loop_free, MAY(OR(weir_worker(0), HARMLESS, weir_loop_new())))
QUIET(weir_loop_current)
QUIET(weir_now)
QUIET(weir_worker, SIZE(1))
ROW(weir_start, NEED(a_loop()), TASK, NULL, NULL, NULL)
QUIET(weir_cancel, MAY(a_start()))
QUIET(weir_started_unref, MAY(start()))
ROW(weir_on, LOOP, TASK)
ROW_AT(outside_loops, weir_shutdown)
ROW_AT(outside_loops, weir_loop_turn, NEED(OR(a_loop(), WEIR_EINVAL, a_virtual_loop())),
       MAY(&(weir_duration){0}))
ROW(weir_loop_fd, REAL_LOOP)
QUIET(weir_loop_timeout, REAL_LOOP)
ROW_AT(outside_loops, weir_loop_step, REAL_LOOP)

static uv_loop_t host;

static void close_host(uv_loop_t *loop) {
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
}

FIXTURE(uv_loop_t, a_host, uv_loop_init(&host) == 0 ? &host : NULL, close_host)

MAKER(weir_uv_detach, weir_uv_attach, NEED(a_host()), REAL_LOOP)
QUIET(weir_uv_detach, MAY(weir_uv_attach(a_host(), a_loop())))

#define PROC NEED(here.p)

ROW(weir_sp, TYPE, NEED(fiber_body), NULL)
ROW(weir_stack_size, NEED(OR(a_task(), WEIR_EINVAL, weir_sp(I64, fiber_body, NULL))),
    OR(0, WEIR_ELIMIT, LARGE(WEIR_DEFAULT_STACK)))
ROW_AT(in_fiber, weir_await_sized, PROC, TASK, MAY(OUT), OUT_SIZE)
ROW_AT(in_fiber, weir_check, PROC)
ROW_AT(in_fiber, weir_yield, PROC)
ROW_AT(in_fiber, weir_local, PROC, TYPE)
ROW_AT(in_fiber, weir_defer, PROC, TASK)

FIXTURE(weir_executor, an_executor, weir_executor_new("mine", 1), weir_executor_free)

static weir_task *job_of_freed_executor(void) {
    weir_executor *executor = weir_executor_new("gone", 1);
    weir_task *task = weir_via(executor, I64, job_body, NULL);
    weir_executor_free(executor);
    return task;
}

QUIET(weir_cpu_count)
QUIET(weir_cpu)
QUIET(weir_blk)
MAKER(weir_executor_free, weir_executor_new, MAY("a name of more than 15 bytes"), COUNT(1))
ROW(weir_executor_limit, NEED(an_executor()), COUNT(1), TIME)
QUIET(weir_executor_threads, MAY(an_executor()))
ROW(weir_executor_free, MAY(OR(weir_cpu(), WEIR_EINVAL, weir_executor_new("mine", 1))))
DEFINE_ROW(anywhere, weir_via,
           gave_task(OR(job_of_freed_executor(), WEIR_ECLOSED,
                        weir_via(EXECUTOR, TYPE, NEED(job_body), NULL))))
ROW_AT(in_job, weir_job_check, MAY(here.job))
QUIET_AT(in_job, weir_job_on_cancel, MAY(here.job), MAY(nothing), NULL)
QUIET(weir_job_current)
QUIET(weir_on_thread_stack, MAY(nothing), NULL)

static weir_resource *resource_of(void *ctx, const void *value) {
    return a_resource();
}

ROW(weir_resource_new, TASK, MAY(OR(task_of, WEIR_ETYPE, no_work)), NULL)
ROW(weir_resource_via, EXECUTOR, TYPE, NEED(job_body), NULL, NULL)
ROW(weir_resource_then, RESOURCE, SAME_TYPE, NEED(resource_of), NULL)
ROW(weir_with, RESOURCE, SAME_TYPE, NEED(task_of), NULL)
ROW(weir_flow_with, RESOURCE, SAME_TYPE, NEED(flow_of), NULL)
ROW_AT(in_fiber, weir_acquire_sized, PROC, RESOURCE, MAY(OUT), OUT_SIZE)
