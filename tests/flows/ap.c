#include "tests/flows/kit.h"

SUITE(ap);

static weir_flow *ap(weir_ap_fn *body, void *ctx) {
    return weir_ap(&item_type, body, ctx);
}

static int sleep_ms(weir_proc *p, int64_t ms) {
    return weir_await(p, weir_sleep(weir_millis((uint64_t)ms)), NULL);
}

static int emit_and_note(weir_proc *p, void *ctx) {
    int result = emit_value(p, 1);
    (void)ctx;
    note(result ? "dropped" : "taken");
    return result ?: sleep_ms(p, 10) ?: emit_value(p, 2);
}

Test(ap, emit_waits_until_its_item_is_taken) {
    struct run seen = expect_flow(ap(emit_and_note, NULL), "@5 1 taken @15 2 .", .stall = 5);
    cr_expect_eq(seen.copies, 0);
}

Test(ap, emit_says_when_its_item_was_dropped) {
    expect_flow(weir_take(ap(emit_and_note, NULL), 0), "dropped .");
}

static int count_for_ever(weir_proc *p, void *ctx) {
    int result = 0;
    (void)ctx;
    for (int64_t n = 1; result == 0; n++)
        result = emit_value(p, n);
    return result;
}

Test(ap, a_loop_of_emits_ends_on_a_cancel_or_a_stop) {
    expect_flow(ap(count_for_ever, NULL), "1 2 .", .stop_after = 2);
    expect_flow(ap(count_for_ever, NULL), "@10 1 2 cancelled", .stall = 10, .cancel_at = 5);
}

static int count_to_five(weir_proc *p, void *ctx) {
    int result = 0;
    (void)ctx;
    for (int64_t n = 1; n <= 5 && result == 0; n++)
        result = count_call() ?: emit_value(p, n);
    return result;
}

Test(ap, a_body_that_never_waits_stops_with_its_consumer) {
    weir_flow *tens = weir_map(ap(count_to_five, NULL), &item_type, times_ten, NULL);
    expect_flow(weir_ref(tens), "10 20 30 40 50 .");
    expect_flow(weir_ref(tens), "10 20 30 !", .fail_call = 8);
    expect_flow(weir_ref(tens), "10 20 30 !", .fail_call = 7);
    cr_expect_leq(expect_flow(tens, "10 20 30 .", .stop_after = 3).calls, 7);
}

static int emit_farewell(weir_proc *p, void *ctx) {
    (void)ctx;
    cr_expect_eq(weir_await(p, weir_never(&weir_void_type), NULL), WEIR_ECANCELED);
    return emit_value(p, 9);
}

Test(ap, an_interrupted_branch_can_still_emit) {
    expect_flow(ap(emit_farewell, NULL), "@5 9 .", .cancel_at = 5);
}

/* Item n takes n ms, and 13 then fails. */
static int work(weir_proc *p, void *ctx, const void *item) {
    (void)ctx;
    return sleep_ms(p, value_of(item)) ?: value_of(item) == 13 ? boom() : weir_emit(p, item);
}

struct forking {
    size_t concurrency;
    const char *script;
};

static int fork_work(weir_proc *p, void *ctx) {
    const struct forking *how = ctx;
    int result = weir_fork(p, how->concurrency, weir_checked(script(how->script)), work, NULL);
    note(result == 0 ? "joined" : result == -EIO ? "failed" : "interrupted");
    return result;
}

#define FORK(...) ap(fork_work, &(struct forking){__VA_ARGS__})

Test(ap, fork_runs_as_many_branches_as_it_may) {
    expect_flow(FORK(1, "30 10 5"), "@30 30 @40 10 @45 5 joined .");
    expect_flow(FORK(2, "30 10 5"), "@10 10 @15 5 @30 30 joined .");
    expect_flow(FORK(WEIR_UNBOUNDED, "30 10 5"), "@5 5 @10 10 @30 30 joined .");
    expect_flow(FORK(2, "@5"), "@5 joined .");
}

Test(ap, fork_takes_an_item_only_when_a_place_is_free) {
    struct run seen =
        expect_flow(FORK(2, "1 2 3 4 5"), "@50 1 interrupted .", .stall = 50, .stop_after = 1);
    cr_expect_eq(seen.given, 2);
    expect_flow(FORK(1, "10 !"), "@10 10 failed !");
    expect_flow(FORK(2, "10 !"), "failed !");
}

Test(ap, a_failure_interrupts_the_rest_only_when_it_is_taken) {
    expect_flow(FORK(3, "5 13 99"), "@5 5 @13 failed !");
    expect_flow(FORK(3, "5 13 20"), "@50 5 failed !", .stall = 50);
}

static int first_alternative(weir_proc *p, void *ctx) {
    return sleep_ms(p, 10) ?: emit_value(p, (intptr_t)ctx);
}

static int run_alternatives(weir_proc *p, void *ctx) {
    return weir_par(p, WEIR_LIST(weir_ap_fn *, first_alternative, emit_farewell), ctx)
               ?: weir_par(p, NULL, 0, NULL);
}

Test(ap, par_runs_its_alternatives_at_once) {
    expect_flow(ap(run_alternatives, NUMBER(7)), "@10 7 @15 9 .", .cancel_at = 15);
}

static int ignore_cancel(int result) {
    return result == WEIR_ECANCELED ? 0 : result;
}

static int work_until_switched(weir_proc *p, void *ctx, const void *item) {
    int result = work(p, ctx, item);
    if (result == WEIR_ECANCELED)
        note("left%d", (int)value_of(item));
    return ignore_cancel(result);
}

static int switch_work(weir_proc *p, void *text) {
    return weir_switch(p, weir_checked(script(text)), work_until_switched, NULL);
}

Test(ap, switch_interrupts_a_branch_for_the_next_item_or_a_failure) {
    expect_flow(ap(switch_work, "10 @5 20 @40 7"), "@5 left10 @25 20 @47 7 .");
    expect_flow(ap(switch_work, "10 @5 !"), "@5 left10 !");
}

Test(ap, switch_skips_no_item) {
    expect_flow(ap(switch_work, "10 20 30"), "left10 left20 @30 30 .");
}

static int switch_carelessly(weir_proc *p, void *text) {
    return weir_switch(p, script(text), work, NULL);
}

Test(ap, a_switched_branch_that_returns_its_cancellation_fails_the_flow) {
    expect_flow(ap(switch_carelessly, "10 @5 20"), "@5 cancelled");
}

/* A tree of every way to branch. Each leaf waits for ever, and takes 7 ms to clean up. */
enum {
    LEAVES = 3 * 2 * 2
};

static int leaf(weir_proc *p, void *ctx, const void *item) {
    (void)ctx;
    (void)item;
    int result = weir_await(p, weir_count(lingering(script("..."), 7)), NULL);
    return count_call() ?: ignore_cancel(result);
}

static int switch_to_leaf(weir_proc *p, void *ctx, const void *item) {
    (void)item;
    return weir_switch(p, items(1, 1), leaf, ctx);
}

static int fork_two(weir_proc *p, void *ctx) {
    return weir_fork(p, 2, items(1, 2), switch_to_leaf, ctx);
}

static int both_forks(weir_proc *p, void *ctx, const void *item) {
    (void)item;
    return weir_par(p, WEIR_LIST(weir_ap_fn *, fork_two, fork_two), ctx);
}

static int tree(weir_proc *p, void *ctx) {
    return weir_fork(p, WEIR_UNBOUNDED, script("1 2 3 ..."), both_forks, ctx);
}

static void expect_leaves_ended(struct run seen, size_t trees) {
    cr_expect_eq(seen.calls, trees * LEAVES);
}

Test(ap, cancel_reaches_every_nested_branch) {
    expect_leaves_ended(expect_flow(ap(tree, NULL), "@12 cancelled", .cancel_at = 5), 1);
}

Test(ap, abandon_reaches_every_nested_branch) {
    weir_flow *flow = weir_merge(&item_type, WEIR_FLOWS(ap(tree, NULL), script("@5 1")));
    expect_leaves_ended(expect_flow(flow, "@5 1 @12 .", .stop_after = 1), 1);
}

static int fail_soon(weir_proc *p, void *ctx) {
    (void)ctx;
    return sleep_ms(p, 5) ?: boom();
}

static int tree_beside_failure(weir_proc *p, void *ctx) {
    return weir_par(p, WEIR_LIST(weir_ap_fn *, tree, fail_soon), ctx);
}

Test(ap, a_failure_reaches_every_nested_branch) {
    expect_leaves_ended(expect_flow(ap(tree_beside_failure, NULL), "@12 !"), 1);
}

static int finite_tree(weir_proc *p, void *ctx, const void *item) {
    if (value_of(item) == 0)
        return weir_emit(p, item);
    return weir_fork(p, WEIR_UNBOUNDED, items(1, 3), both_forks, ctx);
}

static int switch_trees(weir_proc *p, void *ctx) {
    return weir_switch(p, script("1 @5 2 @20 0"), finite_tree, ctx);
}

Test(ap, switch_reaches_every_nested_branch) {
    struct run seen = expect_flow(ap(switch_trees, NULL), "@27 0 .");
    expect_leaves_ended(seen, 2);
    cr_expect_eq(seen.most_running, LEAVES + 1);
}

static weir_flow *tree_unless_zero(void *ctx, const void *item) {
    return value_of(item) ? ap(tree, ctx) : script("0");
}

Test(ap, switch_map_reaches_every_nested_branch) {
    weir_flow *flow = weir_switch_map(script("1 @5 0"), &item_type, tree_unless_zero, NULL);
    expect_leaves_ended(expect_flow(flow, "@12 0 ."), 1);
}

static int branch_outside_ap(weir_proc *p, void *ctx, void *out) {
    (void)ctx;
    (void)out;
    expect_failure(emit_value(p, 1), WEIR_EINVAL, "weir_emit");
    expect_failure(weir_fork(p, 1, items(1, 2), work, NULL), WEIR_EINVAL, "weir_fork");
    expect_failure(weir_switch(p, items(1, 2), work, NULL), WEIR_EINVAL, "weir_switch");
    expect_failure(weir_par(p, NULL, 0, NULL), WEIR_EINVAL, "weir_par");
    return 0;
}

static int emit_for_parent(weir_proc *p, void *parent, const void *item) {
    (void)p;
    expect_failure(weir_emit((weir_proc *)parent, item), WEIR_EINVAL, "weir_emit");
    return 0;
}

static int make_bad_calls(weir_proc *p, void *ctx) {
    (void)ctx;
    expect_failure(weir_emit(p, &(char){0}), WEIR_ETYPE, "weir_emit");
    expect_failure(weir_emit(p, NULL), WEIR_ETYPE, "weir_emit");
    expect_failure(weir_fork(p, 0, items(1, 2), work, NULL), WEIR_EINVAL, "weir_fork");
    expect_failure(weir_fork(p, 1, NULL, work, NULL), WEIR_EINVAL, "weir_fork");
    expect_failure(weir_switch(p, items(1, 2), NULL, NULL), WEIR_EINVAL, "weir_switch");
    return weir_await(p, weir_sp(&weir_void_type, branch_outside_ap, NULL), NULL)
               ?: weir_fork(p, 1, items(1, 1), emit_for_parent, p) ?: emit_value(p, 1);
}

Test(ap, bad_calls_are_refused_and_the_body_goes_on) {
    expect_flow(ap(make_bad_calls, NULL), "1 .");
}

static int run_null_alternative(weir_proc *p, void *ctx) {
    return weir_par(p, WEIR_LIST(weir_ap_fn *, NULL), ctx);
}

Test(ap, a_null_alternative_fails_the_flow) {
    expect_error(ap(run_null_alternative, NULL), WEIR_EINVAL, "weir_par");
}
