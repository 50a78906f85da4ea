/* Many ways to give `n` numbers from `base` on. A faulty source then fails, if it has a way to. */
#include "tests/property/plan.h"

#include <stdlib.h>

static int nth(const struct site *at, size_t index) {
    return (at->base + (int)index) % VALUES;
}

static int source_end(const struct site *at, int success) {
    return at->plan->faulty ? planted_failure() : success;
}

static void model_infallible(struct site at, struct forecast *f) {
    for (size_t i = 0; i < at.plan->n; i++)
        add_item(f, nth(&at, i));
}

static void model_source(struct site at, struct forecast *f) {
    model_infallible(at, f);
    f->ending = at.plan->faulty ? FAILS : SUCCEEDS;
}

static weir_flow *build_none(struct site at) {
    (void)at;
    return weir_none(&counted_type);
}

static weir_flow *build_seed(struct site at) {
    struct counted *items = calloc(at.plan->n + 1, sizeof *items);
    for (size_t i = 0; i < at.plan->n; i++)
        give(&items[i], nth(&at, i));
    weir_flow *flow = weir_seed(&counted_type, items, at.plan->n);
    weir_drop(&counted_type, items, at.plan->n);
    free(items);
    return flow;
}

static void drop_vec(void *vec) {
    weir_vec *items = vec;
    weir_drop(&counted_type, (void *)items->items, items->count);
    free(vec);
}

static weir_flow *build_array(struct site at) {
    weir_vec *vec = malloc(sizeof *vec + at.plan->n * sizeof(struct counted));
    struct counted *items = (struct counted *)(vec + 1);
    *vec = (weir_vec){items, at.plan->n, NULL};
    for (size_t i = 0; i < vec->count; i++)
        give(&items[i], nth(&at, i));
    return weir_own(weir_array(&counted_type, items, vec->count), vec, drop_vec);
}

WEIR_MAP_KERNEL(wrap, int64_t, int64_t, number) {
    return number % VALUES;
}

static weir_flow *build_range(struct site at) {
    weir_flow *numbers = weir_range(at.base, at.base + (int64_t)at.plan->n);
    return as_counted(weir_map_kernel(numbers, &weir_i64_type, &wrap, NULL));
}

static int generate_next(void *ctx, void *state, void *out) {
    const struct site *at = ctx;
    uint64_t *index = state;
    return *index == at->plan->n ? source_end(at, WEIR_STOP) : give(out, nth(at, (*index)++));
}

static weir_flow *build_generate(struct site at) {
    return keep_site(weir_generate(&counted_type, &weir_u64_type, NULL, generate_next, &at), &at);
}

static int give_after_sleep(void *value, const void *nothing, void *out) {
    (void)nothing;
    return give(out, (int)(intptr_t)value);
}

static weir_task *slow_value(const struct plan *plan, int value) {
    return weir_task_map(weir_sleep(pause_for(plan, value)), &counted_type, give_after_sleep,
                         (void *)(intptr_t)value);
}

static int unfold_next(void *ctx, void *state, const void *previous, weir_task **task) {
    const struct site *at = ctx;
    uint64_t *index = state;
    if ((*index)++ == at->plan->n)
        return source_end(at, WEIR_STOP);
    *task = slow_value(at->plan, previous ? (value_of(previous) + 1) % VALUES : at->base);
    return 0;
}

static weir_flow *build_unfold(struct site at) {
    return keep_site(weir_unfold(&counted_type, &weir_u64_type, NULL, unfold_next, &at), &at);
}

static weir_flow *build_from_task(struct site at) {
    return weir_from_task(at.plan->faulty ? weir_failure(&counted_type, PLANTED, "planted")
                                          : slow_value(at.plan, at.base));
}

static void model_from_task(struct site at, struct forecast *f) {
    if (at.plan->faulty)
        f->ending = FAILS;
    else
        add_item(f, at.base);
}

static int emit_numbers(weir_proc *p, void *ctx) {
    const struct site *at = ctx;
    int result = 0;
    add_running(1);
    for (size_t i = 0; i < at->plan->n && result == 0; i++) {
        struct counted item = counted_new(nth(at, i));
        weir_duration pause = pause_for(at->plan, nth(at, i));
        if (!pause || (result = weir_await(p, weir_sleep(pause), NULL)) == 0)
            result = weir_emit(p, &item);
        weir_drop(&counted_type, &item, 1);
    }
    add_running(-1);
    return result < 0 ? result : source_end(at, 0);
}

static weir_flow *build_ap(struct site at) {
    return keep_site(weir_ap(&counted_type, emit_numbers, &at), &at);
}

static int push_numbers(void *ctx, weir_inlet *inlet, void **subscription) {
    const struct site *at = ctx;
    (void)subscription;
    for (size_t i = 0; i < at->plan->n; i++) {
        struct counted item = counted_new(nth(at, i));
        weir_push(inlet, &item);
        weir_drop(&counted_type, &item, 1);
    }
    weir_push_end(inlet, source_end(at, 0));
    add_running(1);
    return 0;
}

static void unsubscribe(void *ctx, void *subscription) {
    (void)ctx;
    (void)subscription;
    add_running(-1);
}

static weir_flow *build_observe(struct site at) {
    weir_observer observer = {
        .subscribe = push_numbers, .unsubscribe = unsubscribe, .capacity = at.plan->n};
    return keep_site(weir_observe(&counted_type, &observer, &at), &at);
}

const struct op sources[] = {
    {"none", 0, build_none, NULL},
    {"seed", 0, build_seed, model_infallible},
    {"array", 0, build_array, model_infallible},
    {"range", 0, build_range, model_infallible},
    {"generate", 0, build_generate, model_source},
    {"unfold", 0, build_unfold, model_source},
    {"from_task", 0, build_from_task, model_from_task},
    {"ap", 0, build_ap, model_source},
    {"observe", 0, build_observe, model_source},
    {0},
};
