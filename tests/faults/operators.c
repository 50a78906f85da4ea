/* The operators that no scenario has. */
#include "tests/faults/sweep.h"

SUITE(operators);

#define COUNTED (&counted_type)

SWEEP(operators, batches, .is_virtual = true) {
    weir_flow *flow = weir_flatten(weir_batch(counting(40), 7, weir_millis(1)), COUNTED);
    flow = weir_flatten(weir_window(flow, weir_millis(1), 9), COUNTED);
    flow = weir_flatten(weir_sliding(flow, 4, 4), COUNTED);
    flow = weir_flatten(weir_from_task(weir_collect(flow)), COUNTED);
    return weir_await(p, expect_counting(flow, 40), NULL);
}

SWEEP(operators, timing, .is_virtual = true) {
    weir_flow *flow = weir_rate_limit(weir_delay(counting(20), 5), weir_millis(10), 1);
    flow = weir_throttle(weir_debounce(flow, weir_millis(1)), weir_micros(1));
    flow = weir_stop_on(weir_idle_timeout(flow, weir_seconds(1)), weir_never(&weir_void_type));
    return weir_await(p, weir_timeout(expect_counting(flow, 20), weir_seconds(60)), NULL);
}

static weir_flow *just(void *ctx, const void *item) {
    (void)ctx;
    return weir_seed(COUNTED, item, 1);
}

static weir_flow *just_later(void *ctx, const void *item) {
    return weir_from_task(counted_later(ctx, item));
}

SWEEP(operators, flatteners, .is_virtual = true) {
    weir_flow *flow = weir_concat(COUNTED, WEIR_FLOWS(counting(2), weir_skip(counting(5), 2)));
    flow = weir_merge(COUNTED, WEIR_FLOWS(weir_repeat(flow, 1), weir_none(COUNTED)));
    flow = weir_flat_map(weir_flat_map(flow, 1, COUNTED, just, NULL), 1, COUNTED, just_later, NULL);
    flow = weir_map_async(flow, 3, COUNTED, counted_later, NULL);
    flow = weir_map_async_unordered(flow, 1, COUNTED, counted_later, NULL);
    flow = weir_switch_map(weir_rate_limit(flow, weir_millis(1), 1), COUNTED, just, NULL);
    return weir_await(p, expect_counting(flow, 5), NULL);
}

static weir_flow *whole_group(void *ctx, const void *key, weir_flow *group) {
    (void)ctx, (void)key;
    return group;
}

SWEEP(operators, groups, .is_virtual = true) {
    weir_flow *flow = weir_rate_limit(counting(12), weir_millis(1), 1);
    flow = weir_group_by(flow, COUNTED, same_counted, 100, COUNTED, whole_group, NULL);
    return weir_await(p, expect_counting(flow, 12), NULL);
}

SWEEP(operators, cursors, .is_virtual = true) {
    weir_cursor *cursor = weir_cursor_open(p, weir_buffer(counting(40), 30));
    struct counted item;
    int result = cursor ? 0 : WEIR_ENOMEM, taken = 0;
    while (cursor && (result = weir_next(cursor, &item)) > 0) {
        cr_assert_eq(*item.value, taken++);
        weir_drop(COUNTED, &item, 1);
    }
    return result == 0 && taken != 40 ? WRONG : result;
}

static int count_successes(void *ctx, const void *const *results, size_t count, void *out) {
    (void)ctx, (void)out;
    for (size_t i = 0; i < count; i++)
        if (((const weir_result *)results[i])->error)
            return weir_throw(weir_error_ref(((const weir_result *)results[i])->error));
    return 0;
}

SWEEP(operators, joins, .is_virtual = true) {
    weir_task *last = weir_absolve(weir_attempt(weir_last(counting(3))), COUNTED);
    weir_task *both = weir_gather(WEIR_TASKS(weir_first(counting(3)), last));
    weir_task *checked =
        expect_counting(weir_take(weir_flatten(weir_from_task(both), COUNTED), 1), 1);
    weir_task *retried = weir_retry(weir_count(counting(3)), NULL, NULL);
    return weir_await(
        p, weir_all(WEIR_TASKS(checked, retried), &weir_void_type, count_successes, NULL), NULL);
}

SWEEP(operators, tables) {
    weir_table table = WEIR_TABLE(COUNTED, &weir_i64_type), copy;
    int result = 0;
    for (int64_t i = 0; i < 100 && result == 0; i++) {
        struct counted key = counted_new(i);
        result = weir_table_put(&table, &key) ? 0 : WEIR_ENOMEM;
        cr_assert_eq(weir_table_get(&table, &key) != NULL, result == 0);
        cr_assert_eq(table.count, (size_t)i + (result == 0));
        weir_drop(COUNTED, &key, 1);
    }
    if (result == 0 && (result = weir_copy(&weir_table_type, &copy, &table, 1)) == 0)
        weir_table_drop(&copy);
    weir_table_drop(&table);
    return result;
}
