#include "tests/flows/kit.h"

SUITE(combine);

#define CONCAT(...) weir_concat(&item_type, WEIR_FLOWS(__VA_ARGS__))
#define MERGE(...) weir_merge(&item_type, WEIR_FLOWS(__VA_ARGS__))
#define ZIP(...) weir_zip(WEIR_FLOWS(__VA_ARGS__), &item_type, as_digits, NULL)

Test(combine, concat_starts_each_flow_when_the_one_before_has_ended) {
    expect_flow(CONCAT(script("1 @10"), script(""), script("2 @10 3")), "1 @10 2 @20 3 .");
    expect_flow(CONCAT(lingering(items(1, 2), 7), items(3, 4)), "1 2 @7 3 4 .");
    expect_flow(weir_concat(&item_type, NULL, 0), ".");
}

Test(combine, concat_starts_nothing_after_a_failure_a_cancel_or_a_stop) {
    cr_expect_eq(expect_flow(CONCAT(script("1 !"), script("2")), "1 !").started, 1);
    cr_expect_eq(expect_flow(CONCAT(script("1"), script("2")), "1 .", .stop_after = 1).started, 1);
    weir_flow *flow = CONCAT(lingering(script("1"), 7), script("2"));
    cr_expect_eq(expect_flow(flow, "1 @7 cancelled", .cancel_at = 5).started, 1);
}

Test(combine, nested_concats_and_merges_keep_their_meanings) {
    expect_flow(CONCAT(CONCAT(items(1, 2), items(3, 3)), CONCAT(items(4, 4), CONCAT(items(5, 6)))),
                "1 2 3 4 5 6 .");
    expect_flow(MERGE(CONCAT(script("@10 1"), script("@10 3")), MERGE(script("@15 2"))),
                "@10 1 @15 2 @20 3 .");
    expect_flow(CONCAT(MERGE(script("@10 2"), script("@5 1")), script("3")), "@5 1 @10 2 3 .");
}

Test(combine, a_shared_concat_can_be_part_of_a_concat_and_of_a_merge) {
    weir_flow *shared = CONCAT(script("@10 1"), script("@10 2"));
    expect_flow(CONCAT(weir_ref(shared), weir_ref(shared)), "@10 1 @20 2 @30 1 @40 2 .");
    expect_flow(MERGE(shared, script("@15 3")), "@10 1 @15 3 @20 2 .");
}

Test(combine, merge_gives_items_as_they_come) {
    expect_flow(MERGE(script("1 @20 3 @40"), script("@10 2 @30 4"), script("")),
                "1 @10 2 @20 3 @30 4 @40 .");
    expect_flow(weir_merge(&item_type, NULL, 0), ".");
}

Test(combine, merge_takes_in_turn_from_flows_that_are_ready) {
    expect_flow(MERGE(items(1, 3), items(11, 13)), "@1 1 @2 11 @3 2 @4 12 @5 3 @6 13 .", .stall = 1,
                .pause = 1);
}

Test(combine, merge_does_not_let_an_endless_flow_starve_another) {
    weir_flow *noise = weir_map(endless(), &item_type, modulo, NUMBER(1));
    expect_flow(weir_skip_while(MERGE(noise, script("7")), is_below, NUMBER(1)), "7 .",
                .stop_after = 1);
}

Test(combine, merge_abandons_the_rest_on_a_failure_and_waits_for_them) {
    expect_flow(MERGE(lingering(script("1 ..."), 7), script("@10 !")), "1 @17 !");
}

Test(combine, merge_delivers_what_its_flows_hold_after_a_cancel) {
    expect_flow(MERGE(script("..."), weir_buffer(script("1 2 ..."), 5)), "@10 1 2 cancelled",
                .stall = 10, .cancel_at = 5);
}

Test(combine, zip_waits_for_an_item_of_each) {
    expect_flow(ZIP(script("1 2 @30 3"), script("@10 4 @20 5 6")), "@10 14 @20 25 @30 36 .");
    expect_flow(ZIP(items(1, 2), items(3, 4), items(5, 9)), "135 246 .");
    expect_flow(ZIP(items(1, 2)), "1 2 .");
}

Test(combine, zip_abandons_an_endless_flow_when_another_ends) {
    cr_expect_eq(expect_flow(ZIP(items(1, 3), endless()), "11 22 33 .").given, 3);
    cr_expect_eq(expect_flow(ZIP(endless(), items(1, 3)), "11 22 33 .").given, 3);
    expect_flow(ZIP(script("..."), script("@10")), "@10 .");
    expect_flow(ZIP(lingering(endless(), 7), script("")), "@7 .");
}

Test(combine, zip_takes_nothing_until_all_are_ready) {
    struct run seen = expect_flow(ZIP(endless(), script("...")), "@5 cancelled", .cancel_at = 5);
    cr_expect_eq(seen.given, 0);
}

Test(combine, zip_keeps_an_item_while_another_input_yields_none) {
    expect_flow(ZIP(script("1 2"), weir_filter(script("2 4 @10 5 6 @20 7"), is_odd, NULL)),
                "@10 15 @20 27 .");
}

static void count_extra(void *count, const weir_error *error) {
    *(size_t *)count += weir_error_code(error) == -EIO;
}

Test(combine, zip_fails_once_when_two_inputs_do) {
    size_t extra = 0;
    weir_on_extra_error(count_extra, &extra);
    weir_flow *both = ZIP(weir_from_task(weir_last(script("@5 !"))), weir_buffer(script("!"), 1));
    cr_expect_str_eq(observe(both, (struct plan){0}, 0, CHECKED).trace, "@5 !");
    cr_expect_eq(extra, 1);
    expect_flow(both, "@5 !");
    weir_on_extra_error(NULL, NULL);
}

static weir_flow *flat_map(weir_flow *in, size_t concurrency, void *scripts) {
    return weir_flat_map(in, concurrency, &item_type, nth_flow, scripts);
}

Test(combine, flat_map_runs_as_many_flows_as_it_may) {
    void *scripts = SCRIPTS("@10 1 @30 2", "@15 3", "@2 4");
    expect_flow(flat_map(items(1, 3), 1, scripts), "@10 1 @30 2 @45 3 @47 4 .");
    expect_flow(flat_map(items(1, 3), 2, scripts), "@10 1 @15 3 @17 4 @30 2 .");
    expect_flow(flat_map(items(1, 3), WEIR_UNBOUNDED, scripts), "@2 4 @10 1 @15 3 @30 2 .");
}

static weir_flow *slow_request(void *ctx, const void *item) {
    (void)ctx;
    (void)item;
    return script("@10 7");
}

Test(combine, flat_map_of_an_endless_flow_starts_only_what_it_has_room_for) {
    struct run seen = expect_flow(weir_flat_map(endless(), 4, &item_type, slow_request, NULL),
                                  "@10 7 7 7 7 @20 7 7 7 7 @30 7 7 .", .stop_after = 10);
    cr_expect_eq(seen.most_running, 4);
    cr_expect_leq(seen.started, 10 + 3);
    cr_expect_eq(seen.given - seen.taken, seen.started, "an item was taken with no place for it");
}

Test(combine, flat_map_fails_with_an_inner_flow_or_its_input) {
    expect_flow(flat_map(endless(), 2, SCRIPTS("1 ...", "@10 !")), "1 @10 !");
    expect_flow(flat_map(script("1 @5 !"), 2, SCRIPTS("1 @10 2")), "1 @5 !");
    expect_flow(flat_map(script("1 @5 !"), 1, SCRIPTS("1 @10 2")), "1 @10 2 !");
}

Test(combine, flat_map_starts_nothing_after_a_cancel) {
    weir_flow *flow = flat_map(weir_buffer(items(1, 2), 2), 1, SCRIPTS("...", "2"));
    cr_expect_eq(expect_flow(flow, "@5 cancelled", .cancel_at = 5).started, 1);
}

static int read_outer(void *outer, const void *item, void *out) {
    return put_value(out, 10 * value_of(outer) + value_of(item));
}

static weir_flow *borrow_item(void *ctx, const void *item) {
    (void)ctx;
    return lingering(weir_map(script("@10 1 @20 2"), &item_type, read_outer, (void *)item), 7);
}

Test(combine, flat_map_keeps_each_item_until_its_flow_has_ended) {
    expect_flow(weir_flat_map(script("1 @5 2"), 2, &item_type, borrow_item, NULL),
                "@10 11 @15 21 @20 12 @25 22 @32 .");
}

static weir_flow *switch_map(weir_flow *in, void *scripts) {
    return weir_switch_map(in, &item_type, nth_flow, scripts);
}

Test(combine, switch_map_follows_the_latest_item) {
    expect_flow(switch_map(script("1 @15 2"), SCRIPTS("1 @10 2 @20 3", "4 @10 5")),
                "1 @10 2 @15 4 @25 5 .");
    expect_flow(switch_map(script("1 @15 2 @40"), SCRIPTS("1", "@20 !")), "1 @35 !");
    expect_flow(switch_map(script("1 @15 !"), SCRIPTS("1 ...")), "1 @15 !");
}

Test(combine, switch_map_holds_an_item_until_the_old_flow_has_ended) {
    expect_flow(weir_switch_map(script("1 @15 2"), &item_type, borrow_item, NULL),
                "@10 11 @32 21 @42 22 @49 .");
}

Test(combine, switch_map_drops_what_the_old_flow_had_ready) {
    expect_flow(switch_map(script("1 @5 2"), SCRIPTS("1 !", "3")), "@10 3 .", .stall = 10);
}

Test(combine, switch_map_is_not_moved_by_an_item_that_is_filtered_out) {
    expect_flow(switch_map(weir_filter(script("1 @5 2"), is_odd, NULL), SCRIPTS("@10 7")),
                "@10 7 .");
}

static weir_flow *ordered(weir_flow *in, size_t concurrency, void *scripts) {
    return weir_map_async(in, concurrency, &item_type, nth_task, scripts);
}

static weir_flow *unordered(weir_flow *in, size_t concurrency, void *scripts) {
    return weir_map_async_unordered(in, concurrency, &item_type, nth_task, scripts);
}

Test(combine, map_async_keeps_the_order_and_the_limit_behind_a_slow_task) {
    void *scripts = SCRIPTS("@100 1", "@1 2", "@2 3", "@3 4", "@9 5", "@5 6");
    struct run seen = expect_flow(ordered(items(1, 6), 4, scripts), "@100 1 2 3 4 @109 5 6 .");
    cr_expect_eq(seen.most_running, 4);
    cr_expect_eq(seen.lead, 4);
}

Test(combine, map_async_counts_results_that_wait_for_the_consumer) {
    void *scripts = SCRIPTS("@1 1", "@2 2", "@3 3");
    expect_flow(ordered(items(1, 3), 2, scripts), "@50 1 2 @53 3 .", .stall = 50);
    expect_flow(unordered(items(1, 3), 2, scripts), "@50 1 2 @53 3 .", .stall = 50);
}

Test(combine, map_async_fails_in_its_place_in_the_order) {
    expect_flow(ordered(items(1, 3), 3, SCRIPTS("@20 1", "@5 !", "@1 3")), "@20 1 !");
    expect_flow(ordered(script("1 2 !"), 3, SCRIPTS("@20 1", "@5 2")), "@20 1 2 !");
}

Test(combine, map_async_leaves_no_gap_after_a_cancel) {
    expect_flow(ordered(items(1, 3), 3, SCRIPTS("1", "...", "3")), "@10 1 cancelled", .stall = 10,
                .cancel_at = 5);
}

static weir_task *stubborn_task(void *scripts, const void *item) {
    return weir_compel(nth_task(scripts, item));
}

Test(combine, map_async_waits_for_tasks_that_cannot_be_cancelled) {
    void *scripts = SCRIPTS("@10 1", "@20 2", "3");
    weir_flow *flow = weir_map_async(items(1, 3), 2, &item_type, stubborn_task, scripts);
    cr_expect_eq(expect_flow(weir_ref(flow), "@10 1 @20 2 cancelled", .cancel_at = 5).started, 2);
    expect_flow(flow, "@10 1 @20 .", .stop_after = 1);
}

Test(combine, map_async_unordered_gives_results_as_they_come) {
    expect_flow(unordered(items(1, 3), 2, SCRIPTS("@20 1", "@5 2", "@5 3")), "@5 2 @10 3 @20 1 .");
    expect_flow(unordered(items(1, 3), 3, SCRIPTS("@20 1", "@5 !", "@1 3")), "@1 3 @5 !");
    expect_flow(unordered(script("1 2 !"), 3, SCRIPTS("@20 1", "@5 2")), "@5 2 @20 1 !");
}
