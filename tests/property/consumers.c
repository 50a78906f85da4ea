/* Consumers, whose results become flows again. None may give a result of part of its input. */
#include "tests/property/plan.h"

/* For a consumer that gives nothing unless its input succeeds. */
static void withhold_on_failure(struct forecast *f) {
    if (!surely_fails(f))
        return;
    f->items.count = 0;
    f->ending = FAILS;
}

static void give_only(struct forecast *f, int value) {
    f->unknown |= f->thinned;
    f->shuffled = false;
    f->items.count = 0;
    add_item(f, value);
    withhold_on_failure(f);
}

static weir_flow *build_collect(struct site at) {
    return weir_flatten(weir_from_task(weir_collect(at.in)), &counted_type);
}

static void model_collect(struct site at, struct forecast *f) {
    (void)at;
    withhold_on_failure(f);
}

static int add(void *ctx, const void *item, void *sum) {
    (void)ctx;
    *((struct counted *)sum)->value = (value_of(sum) + value_of(item)) % VALUES;
    return 0;
}

static int64_t nought;
static const struct counted zero = {&nought};

static weir_flow *build_reduce(struct site at) {
    return weir_from_task(weir_reduce(at.in, &counted_type, &zero, add, NULL));
}

static weir_flow *build_reduce_parallel(struct site at) {
    return weir_from_task(weir_reduce_parallel(at.in, &counted_type, &zero, add, add, NULL));
}

WEIR_REDUCE_KERNEL(add_span, int64_t, sum, struct counted, item) {
    return (sum + value_of(&item)) % VALUES;
}

static weir_flow *build_reduce_kernel(struct site at) {
    return as_counted(
        weir_from_task(weir_reduce_kernel(at.in, &weir_i64_type, NULL, &add_span, NULL)));
}

static void model_sum(struct site at, struct forecast *f) {
    int sum = 0;
    (void)at;
    for (size_t i = 0; i < f->items.count; i++)
        sum += f->items.at[i];
    give_only(f, sum % VALUES);
}

static int give_count(void *ctx, const void *count, void *out) {
    (void)ctx;
    return give(out, (int)(*(const uint64_t *)count % VALUES));
}

static weir_flow *build_count(struct site at) {
    return weir_from_task(weir_task_map(weir_count(at.in), &counted_type, give_count, NULL));
}

static void model_count(struct site at, struct forecast *f) {
    (void)at;
    give_only(f, (int)(f->items.count % VALUES));
}

static weir_flow *build_first(struct site at) {
    return weir_from_task(weir_first(at.in));
}

static void model_first(struct site at, struct forecast *f) {
    (void)at;
    f->unknown |= !in_step(f) || f->items.count == 0;
    stop_after(f, 1);
}

static weir_flow *build_last(struct site at) {
    return weir_from_task(weir_last(at.in));
}

static void model_last(struct site at, struct forecast *f) {
    (void)at;
    f->unknown |= !in_step(f) || f->items.count == 0;
    if (!f->unknown)
        give_only(f, f->items.at[f->items.count - 1]);
}

const struct op consumers[] = {
    {"collect", 1, build_collect, model_collect},
    {"reduce", 1, build_reduce, model_sum},
    {"reduce_parallel", 1, build_reduce_parallel, model_sum},
    {"reduce_kernel", 1, build_reduce_kernel, model_sum},
    {"count", 1, build_count, model_count},
    {"first", 1, build_first, model_first},
    {"last", 1, build_last, model_last},
    {0},
};
