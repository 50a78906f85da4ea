/* Stages over one flow, and their kernels. */
#include "survey.h"

FLOW_CASE("map", plain_triple) {
    return weir_map(numbers(n), NUMBER, triple, NULL);
}

FLOW_CASE("map/impure", plain_triple) {
    return weir_map(generated(n), NUMBER, triple, NULL);
}

static int is_even(void *ctx, const void *item) {
    return number_at(item) % 2 == 0;
}

static int is_lucky(void *ctx, const void *item) {
    return scramble(number_at(item)) % 2 == 0;
}

PLAIN(plain_even, sum += x % 2 ? 0 : x)
PLAIN(plain_lucky, sum += x & (scramble(x) % 2 - 1))

FLOW_CASE("filter", plain_even) {
    return weir_filter(numbers(n), is_even, NULL);
}

FLOW_CASE("filter/unpredictable", plain_lucky) {
    return weir_filter(numbers(n), is_lucky, NULL);
}

static int look(void *ctx, const void *item) {
    return 0;
}

FLOW_CASE("tap", plain_sum) {
    return weir_tap(numbers(n), look, NULL);
}

FLOW_CASE("take", plain_sum) {
    return weir_take(numbers(n + 1), n);
}

static int is_below(void *limit, const void *item) {
    return number_at(item) < *(const size_t *)limit;
}

CASE("take_while", plain_sum) {
    return sum_of(weir_take_while(numbers(n + 1), is_below, &n));
}

PLAIN(plain_second_half, if (x >= n / 2) sum += x)

FLOW_CASE("skip", plain_second_half) {
    return weir_skip(numbers(n), n / 2);
}

CASE("skip_while", plain_second_half) {
    size_t half = n / 2;
    return sum_of(weir_skip_while(numbers(n), is_below, &half));
}

WEIR_MAP_KERNEL(halve, uint64_t, uint64_t, x) {
    return x / 2;
}

static uint64_t plain_dedupe(size_t n) {
    uint64_t sum = 0, before = UINT64_MAX;
    for (uint64_t x = 0; x < n; before = x++ / 2)
        if (opaque(x / 2) != before)
            sum += x / 2;
    return sum;
}

FLOW_CASE("dedupe", plain_dedupe) {
    return weir_dedupe(weir_map_kernel(numbers(n), NUMBER, &halve, NULL));
}

CASE("partition/of-4", plain_sum) {
    return sum_of_vecs(weir_partition(numbers(n), 4));
}

CASE("partition/of-256", plain_sum) {
    return sum_of_vecs(weir_partition(numbers(n), 256));
}

PLAIN(plain_sliding, for (uint64_t back = 0; x >= 7 && back < 8; back++) sum += opaque(x - back))

CASE("sliding/of-8", plain_sliding) {
    return sum_of_vecs(weir_sliding(numbers(n), 8, 1));
}

FLOW_CASE("flatten", plain_sum) {
    return weir_flatten(weir_partition(numbers(n), 256), NUMBER);
}

static uint64_t plain_reductions(size_t n) {
    uint64_t sum = 0, so_far = 0;
    for (uint64_t x = 0; x < n; x++)
        sum += so_far += opaque(x);
    return sum;
}

FLOW_CASE("reductions", plain_reductions) {
    return weir_reductions(numbers(n), NUMBER, &(uint64_t){0}, add, NULL);
}

static int put_twice(void *ctx, const void *item, weir_outlet *outlet) {
    int result = weir_put(outlet, item);
    return result ? result : weir_put(outlet, item);
}

FLOW_CASE("mapcat", plain_double) {
    return weir_mapcat(numbers(n), NUMBER, put_twice, NULL);
}

static int put_total(void *ctx, void *total, const void *item, weir_outlet *outlet) {
    add(NULL, item, total);
    return weir_put(outlet, total);
}

FLOW_CASE("transform", plain_reductions) {
    weir_transformer totals = {.type = NUMBER, .state_type = NUMBER, .step = put_total};
    return weir_transform(numbers(n), &totals, NULL);
}

static weir_flow *tripled(void *ctx, weir_flow *in) {
    return weir_map(in, NUMBER, triple, NULL);
}

FLOW_CASE("eduction", plain_triple) {
    return weir_eduction(numbers(n), tripled, NULL);
}

FLOW_CASE("buffer", plain_sum) {
    return weir_buffer(numbers(n), 256);
}

FLOW_CASE("buffer/impure", plain_sum) {
    return weir_buffer(generated(n), 256);
}

FLOW_CASE("buffer/of-1", plain_sum) {
    return weir_buffer(numbers(n), 1);
}

FLOW_CASE("relieve", plain_sum) {
    return weir_relieve(numbers(n), add, NULL);
}

static int value_in(void *ctx, const void *result, void *out) {
    return same(NULL, ((const weir_result *)result)->value, out);
}

FLOW_CASE("flow_attempt", plain_sum) {
    return weir_map(weir_flow_attempt(numbers(n)), NUMBER, value_in, NULL);
}

FLOW_CASE("stop_on", plain_sum) {
    return weir_stop_on(numbers(n), weir_never(&weir_void_type));
}

static weir_flow *no_more(void *ctx, const weir_error *error) {
    return weir_none(NUMBER);
}

FLOW_CASE("flow_recover", plain_sum) {
    return weir_flow_recover(numbers(n), no_more, NULL);
}

FLOW_CASE("flow_retry", plain_sum) {
    return weir_flow_retry(numbers(n), NULL, NULL);
}

FLOW_CASE("repeat", plain_count) {
    return weir_repeat(weir_range(1, 2), n);
}

CASE("using", plain_sum) {
    return sum_of(weir_using(constant(0), NUMBER, numbers_of, nothing_of, &n));
}

WEIR_MAP_KERNEL(tripling, uint64_t, uint64_t, x) {
    return 3 * x + 1;
}

WEIR_FILTER_KERNEL(evens, uint64_t, x) {
    return x % 2 == 0;
}

WEIR_FILTER_KERNEL(lucky, uint64_t, x) {
    return scramble(x) % 2 == 0;
}

WEIR_REDUCE_KERNEL(adding, uint64_t, sum, uint64_t, x) {
    return sum + x;
}

WEIR_ZIP_KERNEL(pairing, uint64_t, uint64_t, a, uint64_t, b) {
    return a + b;
}

static uint64_t kernel_sum_of(weir_flow *in) {
    return value_of(weir_reduce_kernel(in, NUMBER, NULL, &adding, NULL));
}

CASE("reduce_kernel", plain_sum) {
    return kernel_sum_of(numbers(n));
}

CASE("map_kernel", plain_triple) {
    return kernel_sum_of(weir_map_kernel(numbers(n), NUMBER, &tripling, NULL));
}

CASE("map_kernel/impure", plain_triple) {
    return kernel_sum_of(weir_map_kernel(generated(n), NUMBER, &tripling, NULL));
}

CASE("filter_kernel", plain_even) {
    return kernel_sum_of(weir_filter_kernel(numbers(n), &evens, NULL));
}

CASE("filter_kernel/unpredictable", plain_lucky) {
    return kernel_sum_of(weir_filter_kernel(numbers(n), &lucky, NULL));
}

CASE("zip_kernel", plain_double) {
    return kernel_sum_of(weir_zip_kernel(numbers(n), numbers(n), NUMBER, &pairing, NULL));
}

/* Long pipelines, and short and long inputs. */

PLAIN(plain_20_triples, for (int stage = 0; stage < 20; stage++) x = opaque(3 * x + 1); sum += x)

FLOW_CASE("map/20-stages", plain_20_triples) {
    weir_flow *flow = numbers(n);
    for (int stage = 0; stage < 20; stage++)
        flow = tripled(NULL, flow);
    return flow;
}

FLOW_CASE("map/20-stages-between-takes", plain_20_triples) {
    weir_flow *flow = numbers(n);
    for (int stage = 0; stage < 20; stage++)
        flow = weir_take(tripled(NULL, flow), n);
    return flow;
}

CASE("map_kernel/20-stages", plain_20_triples) {
    weir_flow *flow = numbers(n);
    for (int stage = 0; stage < 20; stage++)
        flow = weir_map_kernel(flow, NUMBER, &tripling, NULL);
    return kernel_sum_of(flow);
}

PLAIN(plain_pipeline, x = 3 * x + 1; sum += x % 2 ? 0 : x)

static weir_flow *pipeline(size_t n) {
    return weir_filter(tripled(NULL, numbers(n)), is_even, NULL);
}

static weir_flow *kernel_pipeline(size_t n) {
    return weir_filter_kernel(weir_map_kernel(numbers(n), NUMBER, &tripling, NULL), &evens, NULL);
}

FLOW_CASE("pipeline", plain_pipeline) {
    return pipeline(n);
}

CASE("pipeline/kernels", plain_pipeline) {
    return kernel_sum_of(kernel_pipeline(n));
}

FLOW_CASE("pipeline/100-million", plain_pipeline, .items = 100 * MILLION) {
    return pipeline(n);
}

CASE("pipeline/100-million-kernels", plain_pipeline, .items = 100 * MILLION) {
    return kernel_sum_of(kernel_pipeline(n));
}

/* In these, an item is a whole pipeline of ten. */
PLAIN(plain_pipelines, sum += plain_pipeline(opaque(10)))

CASE("pipeline/build-and-run-10", plain_pipelines) {
    uint64_t sum = 0;
    while (n--)
        sum += sum_of(pipeline(10));
    return sum;
}

CASE("pipeline/build-and-run-10-kernels", plain_pipelines) {
    uint64_t sum = 0;
    while (n--)
        sum += kernel_sum_of(kernel_pipeline(10));
    return sum;
}

CASE("pipeline/run-10-again", plain_pipelines) {
    weir_task *task = summing(pipeline(10));
    uint64_t sum = 0;
    while (n--)
        sum += value_of(weir_ref(task));
    weir_unref(task);
    return sum;
}

enum {
    CROWD = 1000
};

static size_t share_of(size_t n, size_t index) {
    return (n + index) / CROWD;
}

static uint64_t plain_crowd(size_t n) {
    uint64_t sum = 0;
    for (size_t i = 0; i < CROWD; i++)
        sum += plain_pipeline(share_of(n, i));
    return sum;
}

CASE("pipeline/1000-on-a-loop", plain_crowd, .items = 50 * MILLION) {
    weir_task *tasks[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        tasks[i] = summing(pipeline(share_of(n, i)));
    return value_of(weir_join(tasks, CROWD, NUMBER, add_values, NULL));
}

CASE("pipeline/1000-that-suspend", plain_crowd, .items = 200000) {
    weir_task *tasks[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        tasks[i] = summing(weir_map_async(pipeline(share_of(n, i)), 1, NUMBER, suspended_of, NULL));
    return value_of(weir_join(tasks, CROWD, NUMBER, add_values, NULL));
}
