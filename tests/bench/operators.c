/* `weir-bench operators`: each operator alone, between a range and a per-item sum. */
#include <sys/socket.h>

#include "tests/bench/bench.h"

#define I64 (&weir_i64_type)
#define UNUSED __attribute__((unused))

static weir_flow *numbers(void) {
    return weir_range(0, MILLION);
}

static int count_up(UNUSED void *ctx, void *next, void *out) {
    *(int64_t *)out = (*(int64_t *)next)++;
    return *(int64_t *)out == MILLION;
}

/* The same numbers from a source that cannot be read ahead. */
static weir_flow *impure(void) {
    return weir_generate(I64, I64, NULL, count_up, NULL);
}

static int yes(UNUSED void *ctx, UNUSED const void *item) {
    return 1;
}

static int coin(UNUSED void *ctx, const void *item) {
    uint64_t bits = *(const uint64_t *)item * 0x9E3779B97F4A7C15U;
    return (int)((bits ^ bits >> 29) * 0xBF58476D1CE4E5B9U >> 63);
}

static int same(UNUSED void *ctx, const void *in, void *out) {
    *(int64_t *)out = *(const int64_t *)in;
    return 0;
}

static int keep_newer(UNUSED void *ctx, const void *item, void *acc) {
    return same(NULL, item, acc);
}

static int first_of(UNUSED void *ctx, const void *const *values, UNUSED size_t count, void *out) {
    return same(NULL, values[0], out);
}

static int put_it(UNUSED void *ctx, const void *item, weir_outlet *outlet) {
    return weir_put(outlet, item);
}

static weir_task *at_once(UNUSED void *ctx, const void *item) {
    return weir_value(I64, item);
}

static int resolve(void *item, weir_promise *promise) {
    weir_resolve(promise, item);
    return 0;
}

static weir_task *after_a_turn(UNUSED void *ctx, const void *item) {
    return weir_async(I64, resolve, (void *)item);
}

static weir_task *with_lease(UNUSED void *ctx, UNUSED weir_lease *lease, const void *item) {
    return weir_value(I64, item);
}

static int next_page(UNUSED void *ctx, void *next, UNUSED const void *previous, weir_task **task) {
    if (*(int64_t *)next == MILLION)
        return WEIR_STOP;
    *task = weir_value(I64, next);
    ++*(int64_t *)next;
    return 0;
}

static int emit_all(weir_proc *p, UNUSED void *ctx) {
    for (int64_t i = 0; i < MILLION; i++)
        must(weir_emit(p, &i));
    return 0;
}

static int emit_item(weir_proc *p, UNUSED void *ctx, const void *item) {
    return weir_emit(p, item);
}

static int fork_all(weir_proc *p, UNUSED void *ctx) {
    return weir_fork(p, 16, numbers(), emit_item, NULL);
}

static int pull_all(weir_proc *p, void *flow, void *out) {
    weir_cursor *cursor = weir_cursor_open(p, flow);
    int64_t item, sum = 0;
    while (must(weir_next(cursor, &item)))
        sum += item;
    return same(NULL, &sum, out);
}

static weir_flow *twenty_maps(void) {
    weir_flow *flow = numbers();
    for (int i = 0; i < 20; i++)
        flow = weir_map(flow, I64, same, NULL);
    return flow;
}

static int close_channel(void *channel, UNUSED const void *nothing, UNUSED void *out) {
    weir_channel_close(channel);
    return 0;
}

static weir_task *both(weir_task *counter, weir_task *other) {
    return weir_join(WEIR_TASKS(counter, other), &weir_u64_type, first_of, NULL);
}

static uint64_t through_channel(void) {
    weir_channel *channel = weir_channel_new(I64, 1024);
    weir_task *feed = weir_task_map(weir_into_channel(numbers(), channel), &weir_void_type,
                                    close_channel, channel);
    uint64_t count = value_of(both(weir_count(weir_from_channel(channel)), feed));
    weir_channel_unref(channel);
    return count;
}

static uint64_t through_stream(void) {
    weir_flow *shared = weir_stream(numbers(), 2);
    return value_of(both(weir_count(weir_ref(shared)), weir_count(shared)));
}

static uint64_t through_bridge(void) {
    weir_rs_publisher *publisher = weir_publisher(weir_worker(0), numbers());
    weir_flow *back = weir_subscribe(publisher, I64, NULL);
    publisher->ops->unref(publisher);
    return sum_of(back);
}

static uint64_t through_pool(void) {
    weir_resource *nothing = weir_resource_new(weir_value(&weir_void_type, NULL), NULL, NULL);
    weir_pool *pool = weir_pool_new(nothing, &(weir_pool_options){.size = 8}, NULL);
    uint64_t sum = sum_of(weir_pool_map(numbers(), pool, I64, with_lease, NULL));
    must(weir_run(weir_pool_close(pool), NULL));
    weir_pool_unref(pool);
    return sum;
}

static int to_line(UNUSED void *ctx, UNUSED const void *number, void *out) {
    static const char line[] = "a line of sixty-four bytes, which is what many a log has, or so\n";
    *(weir_bytes *)out = (weir_bytes){.data = line, .size = sizeof line - 1};
    return 0;
}

static weir_flow *text(void) {
    return weir_map(numbers(), &weir_bytes_type, to_line, NULL);
}

static uint64_t to_dev_null(void) {
    return (uint64_t)must(weir_run(weir_write_file(text(), "/dev/null", 0), NULL));
}

static uint64_t through_socket(void) {
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    weir_socket *near = weir_socket_adopt(ends[0]), *far = weir_socket_adopt(ends[1]);
    weir_task *reading = weir_count(weir_take(weir_lines(weir_socket_read(near)), MILLION));
    uint64_t count =
        value_of(both(reading, weir_on(weir_worker(0), weir_socket_write(text(), far))));
    weir_socket_unref(near);
    weir_socket_unref(far);
    return count;
}

static uint64_t small_pipelines(void) {
    uint64_t total = 0;
    for (int i = 0; i < MILLION / 10; i++)
        total += sum_of(weir_filter(weir_map(weir_range(0, 10), I64, same, NULL), yes, NULL));
    return total;
}

#define EACH_OPERATOR(X)                                                                           \
    X(range, sum_of(numbers()))                                                                    \
    X(generate, sum_of(impure()))                                                                  \
    X(map, sum_of(weir_map(numbers(), I64, same, NULL)))                                           \
    X(map_20_times, sum_of(twenty_maps()))                                                         \
    X(filter_at_random, sum_of(weir_filter(numbers(), coin, NULL)))                                \
    X(take_while, sum_of(weir_take_while(numbers(), yes, NULL)))                                   \
    X(dedupe, sum_of(weir_dedupe(numbers())))                                                      \
    X(reductions, sum_of(weir_reductions(numbers(), I64, NULL, keep_newer, NULL)))                 \
    X(mapcat, sum_of(weir_mapcat(numbers(), I64, put_it, NULL)))                                   \
    X(mapcat_impure, sum_of(weir_mapcat(impure(), I64, put_it, NULL)))                             \
    X(partition_flatten, sum_of(weir_flatten(weir_partition(numbers(), 100), I64)))                \
    X(sliding, value_of(weir_count(weir_sliding(numbers(), 4, 1))))                                \
    X(buffer, sum_of(weir_buffer(impure(), 64)))                                                   \
    X(batch_flatten, sum_of(weir_flatten(weir_batch(impure(), 100, weir_seconds(1)), I64)))        \
    X(delay, sum_of(weir_delay(impure(), 0)))                                                      \
    X(debounce, sum_of(weir_debounce(impure(), weir_seconds(1))))                                  \
    X(idle_timeout, sum_of(weir_idle_timeout(impure(), weir_seconds(1))))                          \
    X(merge, sum_of(weir_merge(                                                                    \
                 I64, WEIR_FLOWS(weir_take(impure(), MILLION / 2), weir_range(0, MILLION / 2)))))  \
    X(zip_impure, sum_of(weir_zip(WEIR_FLOWS(impure(), impure()), I64, first_of, NULL)))           \
    X(unfold, sum_of(weir_unfold(I64, I64, NULL, next_page, NULL)))                                \
    X(map_async, sum_of(weir_map_async(numbers(), 16, I64, at_once, NULL)))                        \
    X(map_async_suspending, sum_of(weir_map_async(numbers(), 16, I64, after_a_turn, NULL)))        \
    X(emit, sum_of(weir_ap(I64, emit_all, NULL)))                                                  \
    X(fork, sum_of(weir_ap(I64, fork_all, NULL)))                                                  \
    X(cursor, value_of(weir_sp(I64, pull_all, numbers())))                                         \
    X(cursor_impure, value_of(weir_sp(I64, pull_all, impure())))                                   \
    X(channel, through_channel())                                                                  \
    X(stream_to_two, through_stream())                                                             \
    X(reactive_streams, through_bridge())                                                          \
    X(pool_map, through_pool())                                                                    \
    X(write_lines, to_dev_null())                                                                  \
    X(socket_lines, through_socket())                                                              \
    X(ten_items_a_run, small_pipelines())

#define DEFINE_RUN(name, checksum)                                                                 \
    static uint64_t run_##name(void) {                                                             \
        return checksum;                                                                           \
    }
#define LIST_RUN(name, checksum) {"operators", #name, MILLION, run_##name},

EACH_OPERATOR(DEFINE_RUN)

const struct workload operator_workloads[] = {EACH_OPERATOR(LIST_RUN){0}};
