/* Pipelines on one thread. */
#include "tests/bench/bench.h"

#define U64 (&weir_u64_type)

static weir_flow *numbers(size_t from_million, size_t millions) {
    return weir_array(U64, input_numbers() + scaled(from_million * MILLION),
                      scaled(millions * MILLION));
}

static int triple(void *ctx, const void *in, void *out) {
    (void)ctx;
    *(uint64_t *)out = 3 * *(const uint64_t *)in + 1;
    return 0;
}

static int is_even(void *ctx, const void *item) {
    (void)ctx;
    return *(const uint64_t *)item % 2 == 0;
}

static int halve(void *ctx, const void *in, void *out) {
    (void)ctx;
    *(uint64_t *)out = *(const uint64_t *)in >> 1;
    return 0;
}

static uint64_t chain_callbacks(void) {
    weir_flow *flow = weir_map(numbers(0, 10), U64, triple, NULL);
    return sum_of(weir_map(weir_filter(flow, is_even, NULL), U64, halve, NULL));
}

WEIR_MAP_KERNEL(triple_kernel, uint64_t, uint64_t, v) {
    return 3 * v + 1;
}

WEIR_FILTER_KERNEL(even_kernel, uint64_t, v) {
    return v % 2 == 0;
}

WEIR_MAP_KERNEL(halve_kernel, uint64_t, uint64_t, v) {
    return v >> 1;
}

WEIR_REDUCE_KERNEL(sum_kernel, uint64_t, sum, uint64_t, v) {
    return sum + v;
}

static uint64_t chain_kernels(void) {
    weir_flow *flow = weir_map_kernel(numbers(0, 10), U64, &triple_kernel, NULL);
    flow = weir_map_kernel(weir_filter_kernel(flow, &even_kernel, NULL), U64, &halve_kernel, NULL);
    return value_of(weir_reduce_kernel(flow, U64, NULL, &sum_kernel, NULL));
}

WEIR_REDUCE_KERNEL(chain_kernel, uint64_t, sum, uint64_t, v) {
    uint64_t tripled = 3 * v + 1;
    return sum + (tripled % 2 == 0 ? tripled >> 1 : 0);
}

static uint64_t chain_fused(void) {
    return value_of(weir_reduce_kernel(numbers(0, 10), U64, NULL, &chain_kernel, NULL));
}

static weir_flow *four_from(void *ctx, const void *item) {
    (void)ctx;
    int64_t first = 4 * *(const int64_t *)item;
    return weir_range(first, first + 4);
}

static uint64_t flatmap(void) {
    return sum_of(weir_flat_map(weir_range(0, (int64_t)scaled(MILLION)), 16, &weir_i64_type,
                                four_from, NULL));
}

static int xor_pair(void *ctx, const void *const *values, size_t count, void *out) {
    (void)ctx;
    (void)count;
    *(uint64_t *)out = *(const uint64_t *)values[0] ^ *(const uint64_t *)values[1];
    return 0;
}

static uint64_t zip_callbacks(void) {
    return sum_of(weir_zip(WEIR_FLOWS(numbers(0, 5), numbers(5, 5)), U64, xor_pair, NULL));
}

WEIR_ZIP_KERNEL(xor_kernel, uint64_t, uint64_t, a, uint64_t, b) {
    return a ^ b;
}

static uint64_t zip_kernels(void) {
    weir_flow *pairs = weir_zip_kernel(numbers(0, 5), numbers(5, 5), U64, &xor_kernel, NULL);
    return value_of(weir_reduce_kernel(pairs, U64, NULL, &sum_kernel, NULL));
}

static int key_of(void *ctx, const void *item, void *key) {
    (void)ctx;
    *(uint64_t *)key = *(const uint64_t *)item % 1000;
    return 0;
}

static int add(void *ctx, const void *item, void *sum) {
    (void)ctx;
    *(uint64_t *)sum += *(const uint64_t *)item;
    return 0;
}

static int weigh(void *key, const void *total, void *out) {
    *(uint64_t *)out = (*(uint64_t *)key + 1) * *(const uint64_t *)total;
    return 0;
}

static weir_flow *weighted_total(void *ctx, const void *key, weir_flow *group) {
    (void)ctx;
    weir_task *total = weir_reduce(group, U64, NULL, add, NULL);
    return weir_from_task(weir_task_map(total, U64, weigh, (void *)key));
}

static uint64_t groupby(void) {
    return sum_of(weir_group_by(numbers(0, 5), U64, key_of, 1000, U64, weighted_total, NULL));
}

const struct workload flow_workloads[] = {
    {"chain", "weir-kernels", 1e7, chain_kernels},
    {"chain", "weir-fused", 1e7, chain_fused},
    {"chain", "weir", 1e7, chain_callbacks},
    {"flatmap", "weir", 4e6, flatmap},
    {"zip", "weir-kernels", 5e6, zip_kernels},
    {"zip", "weir", 5e6, zip_callbacks},
    {"groupby", "weir", 5e6, groupby},
    {0},
};
