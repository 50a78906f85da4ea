/* Tasks, fibers and resources. Each item is built, run and freed. */
#include "survey.h"

TASK_CASE("value", plain_sum) {
    return constant(x);
}

static int copy_ctx(void *ctx, void *out) {
    return same(NULL, ctx, out);
}

TASK_CASE("call", plain_count) {
    static uint64_t one = 1;
    return weir_call(NUMBER, copy_ctx, &one);
}

TASK_CASE("task_capture", plain_sum) {
    return weir_capture(weir_call(NUMBER, copy_ctx, &x), sizeof x);
}

TASK_CASE("task_map", plain_triple) {
    return weir_task_map(constant(x), NUMBER, triple, NULL);
}

TASK_CASE("then", plain_sum) {
    return weir_then(constant(x), NUMBER, constant_of, NULL);
}

TASK_CASE("seq", plain_sum) {
    return weir_seq(constant(0), constant(x));
}

static weir_task *fall_back(void *ctx, const weir_error *error) {
    return constant(1);
}

TASK_CASE("failure", plain_count) {
    return weir_recover(weir_failure(NUMBER, -EIO, "it failed"), fall_back, NULL);
}

TASK_CASE("recover", plain_sum) {
    return weir_recover(constant(x), fall_back, NULL);
}

TASK_CASE("join", plain_double) {
    return weir_join(WEIR_TASKS(constant(x), constant(x)), NUMBER, add_values, NULL);
}

TASK_CASE("join/suspending", plain_double) {
    return weir_join(WEIR_TASKS(suspended(x), suspended(x)), NUMBER, add_values, NULL);
}

static int total_of(void *ctx, const void *vec, void *out) {
    give(out, 0);
    return add_vec(NULL, vec, out);
}

TASK_CASE("gather", plain_double) {
    return weir_task_map(weir_gather(WEIR_TASKS(constant(x), constant(x))), NUMBER, total_of, NULL);
}

static int add_results(void *ctx, const void *const *results, size_t count, void *out) {
    const weir_result *a = results[0], *b = results[1];
    return give(out, number_at(a->value) + number_at(b->value));
}

TASK_CASE("all", plain_double) {
    return weir_all(WEIR_TASKS(constant(x), constant(x)), NUMBER, add_results, NULL);
}

TASK_CASE("race", plain_sum) {
    return weir_race(NUMBER, WEIR_TASKS(weir_never(NUMBER), constant(x)));
}

TASK_CASE("any", plain_sum) {
    return weir_any(NUMBER, WEIR_TASKS(weir_never(NUMBER), constant(x)));
}

TASK_CASE("timeout", plain_sum) {
    return weir_timeout(constant(x), weir_seconds(1000));
}

TASK_CASE("timeout/suspending", plain_sum) {
    return weir_timeout(suspended(x), weir_seconds(1000));
}

TASK_CASE("sleep", plain_sum) {
    return suspended(x);
}

TASK_CASE("compel", plain_sum) {
    return weir_compel(constant(x));
}

TASK_CASE("attempt", plain_sum) {
    return weir_absolve(weir_attempt(constant(x)), NUMBER);
}

TASK_CASE("retry", plain_sum) {
    return weir_retry(constant(x), NULL, NULL);
}

static int resolve_now(void *value, weir_promise *promise) {
    weir_resolve(promise, value);
    return 0;
}

TASK_CASE("async", plain_sum) {
    return weir_capture(weir_async(NUMBER, resolve_now, &x), sizeof x);
}

TASK_CASE("memo", plain_sum) {
    return weir_memo(constant(x));
}

static int return_ctx(weir_proc *p, void *ctx, void *out) {
    return same(NULL, ctx, out);
}

TASK_CASE("sp", plain_sum) {
    return weir_capture(weir_sp(NUMBER, return_ctx, &x), sizeof x);
}

static int defer_and_return(weir_proc *p, void *ctx, void *out) {
    must(weir_defer(p, nothing_of(NULL, NULL)));
    return same(NULL, ctx, out);
}

TASK_CASE("defer", plain_sum) {
    return weir_capture(weir_sp(NUMBER, defer_and_return, &x), sizeof x);
}

static int count_yields(weir_proc *p, void *n, void *out) {
    uint64_t count = 0;
    while (count < *(const size_t *)n && weir_yield(p) == 0)
        count++;
    return give(out, count);
}

CASE("yield", plain_count) {
    return value_of(weir_sp(NUMBER, count_yields, &n));
}

CASE("run", plain_sum) {
    uint64_t sum = 0;
    for (uint64_t x = 0; x < n; x++)
        sum += value_of(constant(x));
    return sum;
}

static void add_outcome(void *sum, const weir_error *error, const void *value) {
    if (!error)
        add(NULL, value, sum);
}

CASE("loop_step", plain_sum) {
    weir_loop *loop = must_have(weir_loop_new());
    uint64_t sum = 0;
    for (uint64_t x = 0; x < n; x++) {
        must(weir_start(loop, constant(x), add_outcome, &sum, NULL));
        while (must(weir_loop_step(loop)))
            continue;
    }
    must(weir_loop_free(loop));
    return sum;
}

static weir_resource *resource_of(uint64_t x) {
    return weir_resource_new(constant(x), nothing_of, NULL);
}

TASK_CASE("with", plain_sum) {
    return weir_with(resource_of(x), NUMBER, constant_of, NULL);
}

TASK_CASE("flow_with", plain_sum) {
    return summing(weir_flow_with(resource_of(x), NUMBER, just, NULL));
}
