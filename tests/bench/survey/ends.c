/* Sources and consumers. */
#include <stdlib.h>

#include "survey.h"

static uint64_t *array;

static void fill_array(size_t n) {
    array = must_have(reallocarray(array, n, sizeof *array));
    for (size_t i = 0; i < n; i++)
        array[i] = scramble(i);
}

PLAIN(plain_array, sum += array[x])

FLOW_CASE("range", plain_sum) {
    return numbers(n);
}

FLOW_CASE("generate", plain_sum) {
    return generated(n);
}

FLOW_CASE("array", plain_array, .prepare = fill_array, .most = MILLION) {
    return weir_array(NUMBER, array, n);
}

FLOW_CASE("seed", plain_array, .prepare = fill_array, .most = MILLION) {
    return weir_seed(NUMBER, array, n);
}

TASK_CASE("none", plain_sum) {
    return weir_reduce(weir_none(NUMBER), NUMBER, &x, add, NULL);
}

static int next_page(void *ctx, void *state, const void *previous, weir_task **task) {
    *task = constant(previous ? number_at(previous) + 1 : 0);
    return 0;
}

FLOW_CASE("unfold", plain_sum) {
    return weir_take(weir_unfold(NUMBER, NULL, NULL, next_page, NULL), n);
}

TASK_CASE("from_task", plain_sum) {
    return summing(weir_from_task(constant(x)));
}

CASE("reduce", plain_array, .prepare = fill_array, .most = 100000) {
    return sum_of(weir_array(NUMBER, array, n));
}

CASE("for_each", plain_sum) {
    uint64_t sum = 0;
    must(weir_run(weir_for_each(numbers(n), add_to, &sum), NULL));
    return sum;
}

CASE("drain", plain_sum) {
    uint64_t sum = 0;
    must(weir_run(weir_drain(weir_tap(numbers(n), add_to, &sum)), NULL));
    return sum;
}

static uint64_t plain_collect(size_t n) {
    uint64_t *items = NULL, sum = 0;
    for (size_t x = 0, room = 0; x < n; x++) {
        if (x == room)
            items = must_have(reallocarray(items, room = 2 * room + 16, sizeof *items));
        items[x] = opaque(x);
    }
    add_vec(NULL, &(weir_vec){items, n, NULL}, &sum);
    free(items);
    return sum;
}

CASE("collect", plain_collect, .most = MILLION) {
    weir_vec vec;
    uint64_t sum = 0;
    must(weir_run(weir_collect(numbers(n)), &vec));
    add_vec(NULL, &vec, &sum);
    weir_vec_drop(&vec);
    return sum;
}

CASE("count", plain_count) {
    return value_of(weir_count(numbers(n)));
}

TASK_CASE("first", plain_sum) {
    return weir_first(weir_range((int64_t)x, INT64_MAX));
}

CASE("last", plain_last) {
    return value_of(weir_last(numbers(n)));
}

static int sum_by_cursor(weir_proc *p, void *flow, void *out) {
    weir_cursor *cursor = weir_cursor_open(p, flow);
    uint64_t sum = 0, x;
    while (must(weir_next(cursor, &x)))
        sum += x;
    return give(out, sum);
}

CASE("next", plain_sum) {
    return value_of(weir_sp(NUMBER, sum_by_cursor, numbers(n)));
}

CASE("next/impure", plain_sum) {
    return value_of(weir_sp(NUMBER, sum_by_cursor, generated(n)));
}
