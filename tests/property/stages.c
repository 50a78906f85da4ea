/* Operators of one input, each beside its model. */
#include "tests/property/plan.h"

static bool trips(const struct plan *plan, int value) {
    return plan->faulty && (value + plan->salt) % 11 == 0;
}

static bool passes(const struct plan *plan, int value) {
    return (size_t)(value + plan->salt) % (plan->width + 1) != 0;
}

/* For a stage whose callback sees every item, and fails on those that trip it. */
static void model_trips(struct site at, struct forecast *f) {
    struct numbers in;
    take_items(f, &in);
    for (size_t i = 0; i < in.count; i++) {
        if (!trips(at.plan, in.at[i])) {
            add_item(f, in.at[i]);
        } else if (in_step(f)) {
            f->ending = f->ending == SUCCEEDS || f->ending == FAILS ? FAILS : FAILS_EARLY;
            return;
        } else {
            f->ending = f->thinned && !surely_fails(f) ? MAY_FAIL : FAILS_EARLY;
        }
    }
}

static int scramble(void *ctx, const void *item, void *out) {
    const struct plan *plan = ctx;
    int value = value_of(item);
    return trips(plan, value) ? planted_failure() : give(out, blend(value, plan->salt));
}

static void model_map(struct site at, struct forecast *f) {
    model_trips(at, f);
    for (size_t i = 0; i < f->items.count; i++)
        f->items.at[i] = blend(f->items.at[i], at.plan->salt);
}

static weir_flow *build_map(struct site at) {
    return weir_map(at.in, &counted_type, scramble, ctx_of(at));
}

static weir_flow *build_map_parallel(struct site at) {
    return weir_map_parallel(at.in, &counted_type, scramble, ctx_of(at));
}

struct call {
    void *plan;
    const void *item;
};

static int scramble_on_fiber(weir_proc *p, void *ctx, void *out) {
    const struct call *call = ctx;
    weir_duration pause = pause_for(call->plan, value_of(call->item));
    add_running(1);
    int result = pause ? weir_await(p, weir_sleep(pause), NULL) : 0;
    add_running(-1);
    return result < 0 ? result : scramble(call->plan, call->item, out);
}

static weir_task *scramble_later(void *plan, const void *item) {
    struct call call = {plan, item};
    return weir_capture(weir_sp(&counted_type, scramble_on_fiber, &call), sizeof call);
}

static weir_flow *build_map_async(struct site at) {
    return weir_map_async(at.in, at.plan->width, &counted_type, scramble_later, ctx_of(at));
}

static weir_flow *build_unordered(struct site at) {
    return weir_map_async_unordered(at.in, at.plan->width, &counted_type, scramble_later,
                                    ctx_of(at));
}

static void model_unordered(struct site at, struct forecast *f) {
    f->shuffled |= at.plan->width > 1;
    model_map(at, f);
}

static int inspect(void *plan, const void *item) {
    return trips(plan, value_of(item)) ? planted_failure() : 0;
}

static weir_flow *build_tap(struct site at) {
    return weir_tap(at.in, inspect, ctx_of(at));
}

static int test(void *plan, const void *item) {
    return passes(plan, value_of(item));
}

static weir_flow *build_filter(struct site at) {
    return weir_filter(at.in, test, ctx_of(at));
}

WEIR_FILTER_KERNEL(test_span, struct counted, item) {
    return passes(ctx, value_of(&item));
}

static weir_flow *build_filter_kernel(struct site at) {
    return weir_filter_kernel(at.in, &test_span, ctx_of(at));
}

static void model_filter(struct site at, struct forecast *f) {
    struct numbers in;
    take_items(f, &in);
    for (size_t i = 0; i < in.count; i++)
        if (passes(at.plan, in.at[i]))
            add_item(f, in.at[i]);
}

WEIR_MAP_KERNEL(borrow, struct counted, struct counted, item) {
    return item;
}

static weir_flow *build_map_kernel(struct site at) {
    return weir_map_kernel(at.in, &counted_type, &borrow, NULL);
}

static weir_flow *build_take(struct site at) {
    return weir_take(at.in, at.plan->n);
}

static void model_take(struct site at, struct forecast *f) {
    stop_after(f, at.plan->n);
}

static size_t count_passing(struct site at, const struct forecast *f) {
    size_t count = 0;
    while (count < f->items.count && passes(at.plan, f->items.at[count]))
        count++;
    return count;
}

static weir_flow *build_take_while(struct site at) {
    return weir_take_while(at.in, test, ctx_of(at));
}

static void model_take_while(struct site at, struct forecast *f) {
    stop_after(f, count_passing(at, f) + 1);
    model_filter(at, f);
}

static void skip_first(struct forecast *f, size_t count) {
    struct numbers in;
    f->unknown |= !in_step(f);
    take_items(f, &in);
    for (size_t i = count; i < in.count; i++)
        add_item(f, in.at[i]);
}

static weir_flow *build_skip(struct site at) {
    return weir_skip(at.in, at.plan->width);
}

static void model_skip(struct site at, struct forecast *f) {
    skip_first(f, at.plan->width);
}

static weir_flow *build_skip_while(struct site at) {
    return weir_skip_while(at.in, test, ctx_of(at));
}

static void model_skip_while(struct site at, struct forecast *f) {
    skip_first(f, count_passing(at, f));
}

static weir_flow *build_dedupe(struct site at) {
    return weir_dedupe(at.in);
}

static void model_dedupe(struct site at, struct forecast *f) {
    struct numbers in;
    (void)at;
    f->unknown |= !in_step(f);
    take_items(f, &in);
    for (size_t i = 0; i < in.count; i++)
        if (i == 0 || in.at[i] != in.at[i - 1])
            add_item(f, in.at[i]);
}

static weir_flow *flattened(weir_flow *groups) {
    return weir_flatten(weir_checked(groups), &counted_type);
}

static weir_flow *build_partition(struct site at) {
    return flattened(weir_partition(at.in, at.plan->width));
}

static void model_partition(struct site at, struct forecast *f) {
    if (f->ending == FAILS && in_step(f))
        f->items.count -= f->items.count % at.plan->width;
    else
        hasten(f);
}

static size_t step_of(const struct plan *plan) {
    return 1 + (size_t)plan->salt % 5;
}

static weir_flow *build_sliding(struct site at) {
    return flattened(weir_sliding(at.in, at.plan->width, step_of(at.plan)));
}

static void model_sliding(struct site at, struct forecast *f) {
    struct numbers in;
    f->unknown |= !in_step(f);
    take_items(f, &in);
    for (size_t start = 0; start + at.plan->width <= in.count; start += step_of(at.plan))
        for (size_t i = 0; i < at.plan->width; i++)
            add_item(f, in.at[start + i]);
}

static int accumulate(void *ctx, const void *item, void *acc) {
    (void)ctx;
    *((struct counted *)acc)->value = blend(value_of(acc), value_of(item));
    return 0;
}

static weir_flow *build_reductions(struct site at) {
    int64_t salt = at.plan->salt;
    return weir_reductions(at.in, &counted_type, &(struct counted){&salt}, accumulate, NULL);
}

static void model_reductions(struct site at, struct forecast *f) {
    struct numbers in;
    int acc = at.plan->salt;
    f->unknown |= !in_step(f);
    take_items(f, &in);
    add_item(f, acc);
    for (size_t i = 0; i < in.count; i++)
        add_item(f, acc = blend(acc, in.at[i]));
}

static int put_copies(void *plan, const void *item, weir_outlet *outlet) {
    int result = inspect(plan, item);
    for (int i = 0; i < value_of(item) % 4 && result == 0; i++)
        result = weir_put(outlet, item);
    return result;
}

static weir_flow *build_mapcat(struct site at) {
    return weir_mapcat(at.in, &counted_type, put_copies, ctx_of(at));
}

static void model_mapcat(struct site at, struct forecast *f) {
    struct numbers in;
    model_trips(at, f);
    take_items(f, &in);
    for (size_t i = 0; i < in.count; i++)
        for (int copy = 0; copy < in.at[i] % 4; copy++)
            add_item(f, in.at[i]);
}

static int put_state(void *ctx, void *state, weir_outlet *outlet) {
    (void)ctx;
    return weir_put(outlet, state);
}

static int lag(void *ctx, void *state, const void *item, weir_outlet *outlet) {
    int result = put_state(ctx, state, outlet);
    *((struct counted *)state)->value = value_of(item);
    return result;
}

/* Gives each item a step late, so the last comes from the flush. */
static weir_flow *build_transform(struct site at) {
    int64_t salt = at.plan->salt;
    weir_transformer lagging = {.type = &counted_type,
                                .state_type = &counted_type,
                                .state = &(struct counted){&salt},
                                .step = lag,
                                .flush = put_state};
    return weir_transform(at.in, &lagging, NULL);
}

static void model_transform(struct site at, struct forecast *f) {
    struct numbers in;
    take_items(f, &in);
    add_item(f, at.plan->salt);
    for (size_t i = 0; i < in.count; i++)
        add_item(f, in.at[i]);
    if (f->ending == FAILS && in_step(f))
        f->items.count--;
    else
        hasten(f);
}

static weir_flow *build_buffer(struct site at) {
    return weir_buffer(at.in, at.plan->width);
}

static weir_flow *build_relieve(struct site at) {
    return weir_relieve(at.in, NULL, NULL);
}

static weir_duration period_of(struct site at) {
    return weir_micros(at.plan->width);
}

static weir_flow *build_debounce(struct site at) {
    return weir_debounce(at.in, period_of(at));
}

static weir_flow *build_throttle(struct site at) {
    return weir_throttle(at.in, period_of(at));
}

static void model_lossy(struct site at, struct forecast *f) {
    (void)at;
    f->thinned = true;
}

static weir_flow *build_stop_on(struct site at) {
    return weir_stop_on(at.in, weir_sleep(weir_micros(at.plan->n)));
}

static void model_stop_on(struct site at, struct forecast *f) {
    (void)at;
    thin(f);
}

static weir_flow *build_batch(struct site at) {
    return flattened(weir_batch(at.in, at.plan->n + 1, period_of(at)));
}

static weir_flow *build_window(struct site at) {
    return flattened(weir_window(at.in, period_of(at), at.plan->n + 1));
}

static weir_flow *build_delay(struct site at) {
    return weir_delay(at.in, period_of(at));
}

static weir_flow *build_rate_limit(struct site at) {
    return weir_rate_limit(at.in, weir_micros(1), at.plan->width);
}

static weir_flow *build_idle_timeout(struct site at) {
    return weir_idle_timeout(at.in, weir_seconds(TEST_SECONDS));
}

static int absolve(void *ctx, const void *item, void *out) {
    const weir_result *result = item;
    (void)ctx;
    return result->error ? weir_throw(weir_error_ref(result->error))
                         : give(out, value_of(result->value));
}

static weir_flow *build_attempt(struct site at) {
    return weir_map(weir_checked(weir_flow_attempt(at.in)), &counted_type, absolve, NULL);
}

static weir_flow *build_repeat(struct site at) {
    return weir_repeat(at.in, 2);
}

static void model_repeat(struct site at, struct forecast *f) {
    struct forecast again = *f;
    (void)at;
    follow_with(f, &again);
}

static bool is_planted(void *ctx, const weir_error *error, size_t attempt) {
    (void)attempt;
    (void)ctx;
    return weir_error_code(error) == PLANTED;
}

static weir_flow *build_retry(struct site at) {
    weir_retry_options twice = {.attempts = 2, .delay = period_of(at), .should_retry = is_planted};
    return weir_flow_retry(at.in, &twice, NULL);
}

static void model_retry(struct site at, struct forecast *f) {
    struct forecast again = *f;
    (void)at;
    if (f->ending == SUCCEEDS)
        return;
    f->thinned |= f->ending != FAILS;
    f->ending = SUCCEEDS;
    follow_with(f, &again);
}

static weir_flow *build_boundary(struct site at) {
    int salt = at.plan->salt;
    weir_loop *loop = salt % 3 == 2 ? weir_loop_current() : weir_worker((size_t)salt % 3);
    return salt % 4 ? weir_flow_on_bounded(loop, at.in, at.plan->width) : weir_flow_on(loop, at.in);
}

static int relay(weir_proc *p, void *at) {
    return emit_all(p, weir_ref(((struct site *)at)->in));
}

static weir_flow *build_cursor(struct site at) {
    return keep_site(weir_ap(&counted_type, relay, &at), &at);
}

const struct op stages[] = {
    {"map", 1, build_map, model_map},
    {"map_parallel", 1, build_map_parallel, model_map},
    {"map_async", 1, build_map_async, model_map},
    {"map_async_unordered", 1, build_unordered, model_unordered},
    {"map_kernel", 1, build_map_kernel, NULL},
    {"tap", 1, build_tap, model_trips},
    {"filter", 1, build_filter, model_filter},
    {"filter_kernel", 1, build_filter_kernel, model_filter},
    {"take", 1, build_take, model_take},
    {"take_while", 1, build_take_while, model_take_while},
    {"skip", 1, build_skip, model_skip},
    {"skip_while", 1, build_skip_while, model_skip_while},
    {"dedupe", 1, build_dedupe, model_dedupe},
    {"partition", 1, build_partition, model_partition},
    {"sliding", 1, build_sliding, model_sliding},
    {"reductions", 1, build_reductions, model_reductions},
    {"mapcat", 1, build_mapcat, model_mapcat},
    {"transform", 1, build_transform, model_transform},
    {"buffer", 1, build_buffer, NULL},
    {"relieve", 1, build_relieve, model_lossy},
    {"debounce", 1, build_debounce, model_lossy},
    {"throttle", 1, build_throttle, model_lossy},
    {"stop_on", 1, build_stop_on, model_stop_on},
    {"batch", 1, build_batch, NULL},
    {"window", 1, build_window, NULL},
    {"delay", 1, build_delay, NULL},
    {"rate_limit", 1, build_rate_limit, NULL},
    {"idle_timeout", 1, build_idle_timeout, NULL},
    {"attempt", 1, build_attempt, NULL},
    {"repeat", 1, build_repeat, model_repeat},
    {"retry", 1, build_retry, model_retry},
    {"flow_on", 1, build_boundary, NULL},
    {"flow_on", 1, build_boundary, NULL}, /* twice as likely */
    {"cursor", 1, build_cursor, NULL},
    {0},
};
