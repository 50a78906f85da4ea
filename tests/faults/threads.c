/* What crosses between threads. */
#include "tests/faults/sweep.h"

SUITE(threads);

#define COUNTED (&counted_type)

SWEEP(threads, boundaries, .has_threads = true) {
    weir_flow *flow = weir_flow_on_bounded(weir_worker(1), counting(50), 8);
    return weir_await(p, expect_counting(weir_flow_on(weir_worker(0), flow), 50), NULL);
}

SWEEP(threads, parallel_maps, .has_threads = true) {
    weir_flow *flow = weir_map_parallel(counting(100), COUNTED, same_counted, NULL);
    return weir_await(p, expect_counting(flow, 100), NULL);
}

static int add_counted(void *ctx, const void *item, void *sum) {
    (void)ctx;
    *(int64_t *)sum += *((const struct counted *)item)->value;
    return 0;
}

static int add(void *ctx, const void *part, void *sum) {
    (void)ctx;
    *(int64_t *)sum += *(const int64_t *)part;
    return 0;
}

SWEEP(threads, parallel_reductions, .has_threads = true) {
    int64_t sum;
    int result = weir_await(
        p, weir_reduce_parallel(counting(100), &weir_i64_type, NULL, add_counted, add, NULL), &sum);
    return result == 0 && sum != 4950 ? WRONG : result;
}

static int close_channel(void *channel, void *out) {
    (void)out;
    weir_channel_close(channel);
    return 0;
}

SWEEP(threads, channels, .has_threads = true) {
    weir_channel *channel = weir_channel_new(COUNTED, 4);
    if (!channel)
        return WEIR_ENOMEM;
    weir_task *send = weir_seq(weir_into_channel(counting(30), channel),
                               weir_call(&weir_void_type, close_channel, channel));
    weir_task *receive = expect_counting(weir_from_channel(channel), 30);
    int result = weir_await(
        p,
        weir_join(WEIR_TASKS(weir_on(weir_worker(0), send), receive), &weir_void_type, NULL, NULL),
        NULL);
    weir_channel_unref(channel);
    return result;
}

static int copy_in_job(weir_job *job, void *item, void *out) {
    (void)job;
    return same_counted(NULL, item, out);
}

static weir_task *copy_via(void *executor, const void *item) {
    return weir_via(executor, COUNTED, copy_in_job, (void *)item);
}

SWEEP(threads, executors, .has_threads = true) {
    weir_executor *executor = weir_executor_new("faults", 3);
    if (!executor)
        return WEIR_ENOMEM;
    weir_flow *flow = weir_map_async(counting(8), 5, COUNTED, copy_via, executor);
    int result = weir_await(p, expect_counting(flow, 8), NULL);
    weir_executor_free(executor);
    return result;
}

static int push_all(void *ctx, weir_inlet *inlet, void **subscription) {
    int result = 0;
    (void)ctx, (void)subscription;
    for (int64_t i = 0; i < 20 && result == 0; i++) {
        struct counted item = counted_new(i);
        result = weir_push(inlet, &item);
        weir_drop(COUNTED, &item, 1);
    }
    weir_push_end(inlet, result);
    return 0;
}

SWEEP(threads, push_sources) {
    weir_flow *flow = weir_observe(COUNTED, &(weir_observer){.subscribe = push_all}, NULL);
    return weir_await(p, expect_counting(flow, 20), NULL);
}

SWEEP(threads, publishers_on_another_loop, .has_threads = true) {
    weir_task *memo = weir_home(weir_memo(weir_collect(counting(5))), weir_worker(0));
    weir_flow *stream = weir_stream(weir_flatten(weir_from_task(memo), COUNTED), 1);
    return weir_await(p, expect_counting(weir_flow_home(stream, weir_worker(1)), 5), NULL);
}

SWEEP(threads, atoms_on_another_loop, .has_threads = true) {
    struct counted zero = counted_new(0);
    weir_atom *atom = weir_atom_new(COUNTED, &zero);
    weir_drop(COUNTED, &zero, 1);
    if (!atom)
        return WEIR_ENOMEM;
    weir_flow *signal = weir_flow_home(weir_signal(weir_watch(atom), NULL, NULL), weir_worker(0));
    weir_atom_unref(atom);
    return weir_await(p, expect_counting(weir_take(signal, 1), 1), NULL);
}

Test(threads, shutdown_cancels_the_workers_with_no_memory) {
    heap_install(true);
    for (size_t i = 0; i < 3; i++) {
        cr_assert_eq(weir_start(weir_worker(i), weir_never(&weir_void_type), NULL, NULL, NULL), 0);
        cr_assert_eq(weir_run(weir_on(weir_worker(i), weir_sleep(0)), NULL), 0);
    }
    shortage_begin((struct shortage){MEMORY, 0, FOR_EVER});
    assert_nothing_left("after the shutdown");
}
