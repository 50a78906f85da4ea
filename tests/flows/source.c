#include "tests/flows/kit.h"

SUITE(source);

Test(source, none_ends_with_no_request) {
    expect_flow(weir_none(&item_type), ".", .stall = 10);
    expect_flow(weir_none(&item_type), ".", .cancel_turn = 1);
}

Test(source, seed_gives_copies_made_when_it_was_built) {
    int64_t numbers[] = {1, 2, 3};
    weir_flow *flow = weir_seed(&weir_i64_type, numbers, 3);
    numbers[1] = 9;
    expect_flow(flow, "1 2 3 .");
    expect_flow(weir_seed(&item_type, NULL, 0), ".");
}

Test(source, seed_keeps_its_items_only_as_long_as_itself) {
    weir_flow *flow = items(1, 3);
    cr_expect_eq(counted_live(), 3);
    expect_flow(flow, "1 2 .", .stop_after = 2);
    cr_expect_eq(counted_live(), 0);
}

Test(source, seed_reports_a_copy_that_failed) {
    plan.fail_copy = 1;
    expect_error(items(1, 3), -EIO, "boom");
}

Test(source, array_gives_items_where_they_lie) {
    struct counted all[] = {counted_new(1), counted_new(2)};
    weir_flow *flow = weir_array(&item_type, all, 2);
    *all[1].value = 9;
    cr_expect_eq(expect_flow(flow, "1 9 .").copies, 0);
    weir_drop(&item_type, all, 2);
    expect_flow(weir_array(&item_type, NULL, 0), ".");
}

Test(source, range_stops_before_its_end) {
    expect_flow(weir_range(-2, 2), "-2 -1 0 1 .");
    expect_flow(weir_range(3, 3), ".");
    expect_flow(weir_range(3, -3), ".");
}

Test(source, range_does_not_overflow) {
    expect_flow(weir_range(INT64_MAX - 1, INT64_MAX), "9223372036854775806 .");
    expect_flow(weir_range(INT64_MIN, INT64_MAX), "-9223372036854775808 .", .stop_after = 1);
    expect_flow(weir_range(INT64_MAX, INT64_MIN), ".");
}

Test(source, cancel_fails_only_a_source_with_more_to_give) {
    expect_flow(items(1, 3), "cancelled", .cancel_turn = 1);
    expect_flow(items(1, 3), "1 2 cancelled", .cancel_after = 2);
    expect_flow(items(1, 3), "1 2 3 .", .cancel_after = 3);
    expect_flow(weir_range(1, 4), "1 2 cancelled", .cancel_after = 2);
    expect_flow(weir_range(1, 4), "1 2 3 .", .cancel_after = 3);
    expect_flow(endless(), "1 2 cancelled", .cancel_after = 2);
}

static int count_down(void *ctx, void *left, void *out) {
    (void)ctx;
    if (value_of(left) == 0)
        return WEIR_STOP;
    return count_call() ?: put_value(out, (*((struct counted *)left)->value)--);
}

static weir_flow *countdown(int64_t from) {
    struct counted state = counted_new(from);
    weir_flow *flow = weir_generate(&item_type, &item_type, &state, count_down, NULL);
    weir_drop(&item_type, &state, 1);
    return flow;
}

Test(source, generate_starts_each_run_from_its_state) {
    expect_flow(weir_repeat(countdown(3), 2), "3 2 1 3 2 1 .");
    expect_flow(countdown(0), ".");
}

Test(source, generate_is_called_only_for_items_that_are_wanted) {
    cr_expect_eq(expect_flow(countdown(9), "9 8 7 .", .stop_after = 3).calls, 3);
    cr_expect_eq(expect_flow(countdown(9), "9 @10 8 .", .pause = 10, .stop_after = 2).calls, 2);
    cr_expect_eq(expect_flow(countdown(9), "@10 cancelled", .stall = 10, .cancel_at = 5).calls, 0);
}

Test(source, generate_fails_with_its_callback_or_its_state) {
    cr_expect_eq(expect_flow(countdown(9), "9 8 !", .fail_call = 3).calls, 3);
    expect_flow(countdown(9), "!", .fail_copy = 1);
}

/* Page n is the nth script, and gives the number of the next; 0 ends them. */
static int next_page(void *scripts, void *state, const void *previous, weir_task **task) {
    int64_t page = previous ? value_of(previous) : 1;
    (void)state;
    if (page == 0)
        return WEIR_STOP;
    if (count_call() < 0)
        return boom();
    *task = weir_last(script(((const char **)scripts)[page]));
    return 0;
}

static weir_flow *pages(void *scripts) {
    return weir_unfold(&item_type, NULL, NULL, next_page, scripts);
}

Test(source, unfold_makes_each_task_of_the_item_before) {
    expect_flow(pages(SCRIPTS("@10 3", "@10 0", "2")), "@10 3 2 @20 0 .");
}

Test(source, unfold_holds_one_item) {
    void *scripts = SCRIPTS("@10 2", "@10 3", "@10 0");
    expect_flow(pages(scripts), "@50 2 @60 3 @70 0 .", .stall = 50);
    cr_expect_eq(expect_flow(pages(scripts), "@10 2 .", .stop_after = 1).started, 1);
}

Test(source, unfold_starts_no_task_after_a_cancel) {
    void *scripts = SCRIPTS("@10 2", "@10 0");
    expect_flow(pages(scripts), "@10 2 @15 cancelled", .cancel_at = 15);
    struct run held = expect_flow(pages(scripts), "@20 2 cancelled", .stall = 20, .cancel_at = 15);
    cr_expect_eq(held.started, 1);
}

Test(source, unfold_fails_with_its_task_or_its_callback) {
    expect_flow(pages(SCRIPTS("2", "@10 !")), "2 @10 !");
    expect_flow(pages(SCRIPTS("2", "0")), "!", .fail_call = 1);
    expect_flow(pages(SCRIPTS("2", "0")), "2 !", .fail_call = 2);
}

static int read_state(void *state, void *out) {
    return put_value(out, value_of(state));
}

static int page_from_state(void *ctx, void *state, const void *previous, weir_task **task) {
    (void)ctx;
    (void)previous;
    *task = weir_call(&item_type, read_state, state);
    ++*((struct counted *)state)->value;
    return 0;
}

Test(source, unfold_keeps_its_state_for_its_tasks) {
    struct counted state = counted_new(4);
    expect_flow(weir_unfold(&item_type, &item_type, &state, page_from_state, NULL), "5 6 7 .",
                .stop_after = 3);
    weir_drop(&item_type, &state, 1);
}

Test(source, from_task_holds_the_outcome_until_it_is_taken) {
    expect_task(weir_last(script("@10 7")), "@10 7 .");
    expect_task(weir_last(script("@10 7")), "@30 7 .", .stall = 30, .cancel_at = 20);
    expect_task(weir_last(script("@10 !")), "@30 !", .stall = 30);
    expect_task(weir_sleep(weir_millis(10)), "@10 () .");
}

Test(source, from_task_passes_on_a_cancel_and_waits) {
    expect_task(weir_never(&item_type), "@5 cancelled", .cancel_at = 5);
    expect_task(weir_compel(weir_last(script("@10 7"))), "@10 7 .", .cancel_at = 5);
}

Test(source, from_task_drops_a_value_that_comes_after_it_was_abandoned) {
    weir_flow *late = weir_from_task(weir_compel(weir_last(script("@10 7"))));
    expect_flow(weir_take(late, 0), "@10 .");
}

Test(source, ticker_does_not_drift_under_work) {
    expect_flow(weir_ticker(weir_millis(10)), "@10 1 @20 2 @30 3 .", .pause = 3, .stop_after = 3);
    weir_flow *ticks = weir_ticker(weir_millis(10));
    struct run minute = observe(ticks, (struct plan){.pause = 3, .stop_after = 6000}, 1, CHECKED);
    cr_expect_eq(minute.ended_at, 60000);
    weir_unref(ticks);
}

Test(source, ticker_skips_missed_ticks) {
    expect_flow(weir_ticker(weir_millis(10)), "@35 3 @40 4 .", .stall = 35, .stop_after = 2);
    expect_flow(weir_ticker(weir_millis(10)), "@10 1 @34 3 @58 5 @82 8 .", .pause = 24,
                .stop_after = 4);
}

Test(source, ticker_counts_from_its_own_start) {
    weir_flow *wait = weir_skip(weir_take(weir_ticker(weir_millis(3)), 1), 1);
    expect_flow(weir_concat(&weir_u64_type, WEIR_FLOWS(wait, weir_ticker(weir_millis(10)))),
                "@13 1 @23 2 @25 cancelled", .cancel_at = 25);
}

Test(source, ticker_of_for_ever_never_ticks) {
    expect_flow(weir_ticker(WEIR_FOREVER), "@99 cancelled", .cancel_at = 99);
}
