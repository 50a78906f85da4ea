/* join, gather, all, race and any. */
#include "tests/lib/tasks.h"

SUITE(join);

static int as_digits(UNUSED void *ctx, const void *const *values, size_t count, void *out) {
    int64_t digits = 0;
    for (size_t i = 0; i < count; i++)
        digits = 10 * digits + number_at(values[i]);
    return digits == 13 ? weir_fail(-EDOM, "unlucky") : give(out, digits);
}

#define digits(...) weir_join(WEIR_TASKS(__VA_ARGS__), &counted_type, as_digits, NULL)

Test(join, children_run_at_once_and_values_keep_their_order) {
    expect_always(digits(after(9, number(1)), number(2), after(4, number(3))), 123, 9);
}

Test(join, of_nothing_succeeds) {
    expect_always(weir_join(NULL, 0, &counted_type, as_digits, NULL), 0, 0);
    weir_vec values = {.count = 1};
    expect_eq(weir_run(weir_gather(NULL, 0), &values), 0);
    expect_eq(values.count, 0);
    weir_vec_drop(&values);
}

Test(join, combine_may_fail) {
    expect_error(run_once(digits(number(1), number(3))), -EDOM, "unlucky");
}

Test(join, first_failure_cancels_the_rest_and_waits_for_them) {
    expect_always(digits(number(1), after(2, failing(-EIO, "first")), never(),
                         on_cancel(after(5, number(2))), after(3, failing(-EPERM, "too late"))),
                  -EIO, 7);
}

Test(join, every_child_starts_even_after_a_failure) {
    expect_run(0, together(failing(-EIO, "first"), note('s'), never()), -EIO, 0);
    expect_trace("s");
}

Test(join, cancelled_children_may_still_succeed) {
    expect_always(cancelled_at(1, digits(on_cancel(number(1)), on_cancel(after(1, number(2))))), 12,
                  2);
    expect_always(cancelled_at(1, digits(number(1), never())), WEIR_ECANCELED, 1);
}

static int check_alignment(UNUSED void *ctx, const void *const *values, UNUSED size_t count,
                           UNUSED void *out) {
    expect_eq(*(const char *)values[0], 'c');
    expect((uintptr_t)values[2] % _Alignof(long double) == 0);
    expect(*(const long double *)values[2] == 1.5L);
    return 0;
}

Test(join, values_of_mixed_types_are_aligned) {
    static const weir_type narrow = WEIR_PLAIN(char), wide = WEIR_PLAIN(long double);
    weir_task *tasks[] = {weir_value(&narrow, "c"), nap(0), weir_value(&wide, &(long double){1.5})};
    expect_eq(run_once(weir_join(tasks, 3, &weir_void_type, check_alignment, NULL)), 0);
}

static int results_as_digits(UNUSED void *ctx, const void *const *values, size_t count, void *out) {
    int64_t digits = 0;
    for (size_t i = 0; i < count; i++) {
        const weir_result *result = values[i];
        digits = 10 * digits + (result->error ? 0 : number_at(result->value));
    }
    return give(out, digits);
}

#define all(...) weir_all(WEIR_TASKS(__VA_ARGS__), &counted_type, results_as_digits, NULL)

Test(join, all_waits_through_failures_and_cancels) {
    expect_always(all(after(5, number(1)), failing(-EIO, "x"), after(9, number(3))), 103, 9);
    expect_always(cancelled_at(2, all(number(1), never(), number(3))), 103, 2);
}

Test(join, race_is_won_by_the_first_success) {
    expect_always(race(failing(-EIO, "x"), after(5, number(1)), after(3, number(2))), 2, 3);
    expect_always(race(after(3, number(1)), on_cancel(after(4, number(2)))), 1, 7);
    expect_always(race(number(1), number(2)), 1, 0);
}

Test(join, lost_race_keeps_every_cause_in_order) {
    expect_always(
        cancelled_at(9, race(after(5, failing(-EIO, "a")), never(), failing(-EPERM, "c"))),
        WEIR_ERACE, 9);
    weir_error *error = weir_catch(WEIR_ERACE);
    expect_eq(weir_error_cause_count(error), 3);
    expect_text(weir_error_text(weir_error_cause(error, 0)), "a");
    expect_eq(weir_error_code(weir_error_cause(error, 1)), WEIR_ECANCELED);
    expect_text(weir_error_text(weir_error_cause(error, 2)), "c");
    weir_error_unref(error);
    expect_always(weir_race(&counted_type, NULL, 0), WEIR_ERACE, 0);
}

Test(join, any_is_won_by_the_first_outcome) {
    expect_always(any(after(5, number(1)), after(3, failing(-EIO, "x"))), -EIO, 3);
    expect_always(any(after(3, number(1)), on_cancel(failing(-EIO, "x"))), 1, 3);
    expect_always(cancelled_at(2, any(never(), never())), WEIR_ECANCELED, 2);
}

/* Quadratic time would pass the suite's limit. */
enum {
    MANY = 100000
};

static weir_task *many[MANY];

Test(join, gathers_a_hundred_thousand) {
    weir_vec values;
    for (int i = 0; i < MANY; i++)
        many[i] = after((uint64_t)i * 7919 % 1000, weir_value(&weir_int_type, &i));
    cr_assert_eq(run_virtual(1, weir_gather(many, MANY), &values, NULL), 0);
    int misplaced = 0;
    for (int i = 0; i < MANY; i++)
        misplaced += ((const int *)values.items)[i] != i;
    expect(values.count == MANY && misplaced == 0);
    weir_vec_drop(&values);
}

Test(join, one_failure_cancels_a_hundred_thousand) {
    for (int i = 0; i < MANY; i++)
        many[i] = i == MANY / 2 ? after(1, failing(-EIO, "one")) : nap(5);
    expect_run(1, weir_join(many, MANY, &weir_void_type, NULL, NULL), -EIO, 1);
}

Test(join, race_keeps_a_hundred_thousand_causes) {
    for (int i = 0; i < MANY; i++)
        many[i] = failing(-EIO, "each");
    weir_error *error = weir_catch(run_once(weir_race(&counted_type, many, MANY)));
    expect_eq(weir_error_cause_count(error), MANY);
    weir_error_unref(error);
}
