/* cp: dependencies that change, failures and cycles. */
#include "tests/signals/script.h"

SUITE(cp);

/* Gives the value of the branch whose index `selector` gives. */
struct choice {
    weir_flow *selector, *branches[2];
    long runs;
};

static int choose(weir_tracker *tracker, void *ctx, void *out) {
    struct choice *choice = ctx;
    struct counted index;
    choice->runs++;
    int result = weir_track(tracker, choice->selector, &index);
    return result < 0 ? result : follow(tracker, choice->branches[*index.value], out);
}

static struct choice *choice_of(weir_atom *selector, weir_flow *zero, weir_flow *one) {
    struct choice *choice = lasting(sizeof *choice);
    *choice = (struct choice){keep(weir_watch(selector)), {keep(zero), one ? keep(one) : NULL}, 0};
    return choice;
}

static weir_flow *chosen(struct choice *choice) {
    return weir_cp(&counted_type, choose, choice);
}

static weir_flow *held(struct source *source, int64_t initial) {
    return weir_hold(flow_of(source), constant(initial));
}

SCRIPT(cp, does_nothing_until_it_is_taken_from) {
    struct source *input = source("100:1");
    struct choice *choice = choice_of(atom_of(0), held(input, 7), NULL);
    weir_cursor *cursor = weir_cursor_open(p, chosen(choice));
    at(p, 1);
    expect_eq(choice->runs + input->started, 0);
    expect_eq(take(cursor), 7);
}

SCRIPT(cp, follows_only_what_its_last_run_reached) {
    weir_atom *selector = atom_of(0), *a = atom_of(10), *b = atom_of(20);
    struct observer *seen = observe(chosen(choice_of(selector, weir_watch(a), weir_watch(b))));
    at(p, 1);
    set(b, 21);
    at(p, 2);
    set(selector, 1);
    at(p, 3);
    set(a, 11);
    at(p, 4);
    set(b, 22);
    at(p, 5);
    expect_log(seen, "10@0 21@2 22@4");
}

SCRIPT(cp, input_that_is_no_longer_reached_is_not_computed) {
    weir_atom *selector = atom_of(0), *a = atom_of(10);
    long *calls = counter();
    struct observer *seen =
        observe(chosen(choice_of(selector, sum_of(calls, weir_watch(a)), weir_watch(atom_of(20)))));
    at(p, 1);
    expect_eq(weir_transact((weir_write[]){{a, constant(POISON)}, {selector, constant(1)}}, 2), 0);
    at(p, 2);
    expect_log(seen, "10@0 20@1");
    expect_eq(*calls, 1);
}

SCRIPT(cp, runs_its_whole_body_again_and_keeps_the_inputs_that_it_still_reads) {
    weir_atom *selector = atom_of(0);
    struct source *input = source("5:1 5:2");
    struct choice *choice = choice_of(selector, held(input, 0), NULL);
    struct observer *seen = observe(chosen(choice));
    at(p, 7);
    set(selector, 0);
    at(p, 20);
    expect_log(seen, "0@0 1@5 1@7 2@10");
    expect_eq(choice->runs, 3); /* an equal selector repeats the value with no run */
    expect_eq(input->started, 1);
}

SCRIPT(cp, input_that_is_reached_again_starts_again) {
    weir_atom *selector = atom_of(0);
    struct source *input = source("5:1");
    input->cleanup_ms = 50;
    struct observer *seen =
        observe(chosen(choice_of(selector, held(input, 0), weir_watch(atom_of(9)))));
    at(p, 2);
    set(selector, 1);
    at(p, 3);
    set(selector, 0);
    at(p, 10);
    cancel(seen);
    at(p, 60);
    expect_log(seen, "0@0 9@2 0@3 1@8 cancelled@52");
}

SCRIPT(cp, signal_keeps_running_when_the_path_to_it_changes) {
    weir_atom *selector = atom_of(0);
    struct source *input = source("5:1 5:2");
    weir_flow *signal = shared(held(input, 0));
    weir_flow *indirectly = sum_of(NULL, weir_ref(signal));
    struct observer *seen = observe(chosen(choice_of(selector, signal, indirectly)));
    at(p, 7);
    set(selector, 1);
    at(p, 20);
    expect_log(seen, "0@0 1@5 1@7 2@10");
    expect_eq(input->started, 1);
}

static int give_three(weir_tracker *tracker, void *ctx, void *out) {
    (void)tracker;
    (void)ctx;
    return give(out, 3);
}

SCRIPT(cp, ends_when_all_that_it_tracks_has_ended) {
    struct observer *tracking =
        observe(weir_cp(&counted_type, follow, keep(held(source("5:1"), 0))));
    struct observer *constant_body = observe(weir_cp(&counted_type, give_three, NULL));
    at(p, 10);
    expect_log(tracking, "0@0 1@5 end@5");
    expect_log(constant_body, "3@0 end@0");
}

SCRIPT(cp, over_a_signal_can_be_cancelled_and_can_fail) {
    struct observer *cancelled =
        observe(weir_cp(&counted_type, follow, keep(shared(weir_watch(atom_of(1))))));
    struct observer *failed =
        observe(weir_cp(&counted_type, follow, keep(shared(held(source("5:fail"), 0)))));
    at(p, 20);
    cancel(cancelled);
    at(p, 21);
    expect_log(cancelled, "1@0 cancelled@20");
    expect_log(failed, "0@0 failed@5");
    expect_error(failed, -EIO, "broke");
}

SCRIPT(cp, failure_of_the_body_abandons_its_inputs) {
    struct source *input = source("5:666 100:1");
    input->cleanup_ms = 3;
    struct observer *seen = observe(weir_cp(&counted_type, follow, keep(held(input, 0))));
    at(p, 20);
    expect_log(seen, "0@0 failed@8");
    expect_error(seen, -EDOM, "poisoned");
}

static int choose_or_99(weir_tracker *tracker, void *choice, void *out) {
    int result = choose(tracker, choice, out);
    return result < 0 && result != WEIR_ECANCELED ? give(out, 99) : result;
}

SCRIPT(cp, handled_failure_lasts_until_the_input_is_left) {
    weir_atom *selector = atom_of(0);
    struct choice *choice = choice_of(selector, held(source("5:fail"), 1), weir_watch(atom_of(2)));
    struct observer *seen = observe(weir_cp(&counted_type, choose_or_99, choice));
    for (int i = 0; i < 3; i++) {
        at(p, 6 + i);
        set(selector, i % 2);
    }
    at(p, 9);
    expect_log(seen, "1@0 99@5 99@6 2@7 1@8");
}

enum {
    MANY = 40
};

struct window {
    weir_flow *start, *cells[MANY];
};

/* Reads half of the cells, backwards if `start` is odd, and each of them twice. */
static int add_window(weir_tracker *tracker, void *ctx, void *out) {
    struct window *window = ctx;
    struct counted start, cell;
    int64_t sum = 0;
    int result = weir_track(tracker, window->start, &start);
    for (int i = 0; result == 0 && i < MANY; i++) {
        int offset = *start.value % 2 ? MANY / 2 - 1 - i % (MANY / 2) : i % (MANY / 2);
        if ((result = weir_track(tracker, window->cells[*start.value + offset], &cell)) == 0)
            sum += *cell.value;
    }
    return result < 0 ? result : give(out, sum);
}

SCRIPT(cp, many_inputs_are_known_again_in_any_order) {
    weir_atom *start = atom_of(0);
    long *calls = counter();
    struct window *window = lasting(sizeof *window);
    window->start = keep(weir_watch(start));
    for (int i = 0; i < MANY; i++)
        window->cells[i] = keep(sum_of(calls, weir_watch(atom_of(i))));
    weir_cursor *cursor = weir_cursor_open(p, weir_cp(&counted_type, add_window, window));
    for (int i = 0; i <= MANY / 2; i++) {
        set(start, i);
        expect_eq(take(cursor), MANY * i + MANY / 2 * (MANY / 2 - 1));
        expect_eq(*calls, MANY / 2 + i);
    }
}

static int misuse(weir_tracker *tracker, void *flow, void *out) {
    char small;
    expect_failure(weir_track(tracker, flow, &small), WEIR_ETYPE, "weir_track");
    expect_failure(weir_track(tracker, NULL, NULL), WEIR_EINVAL, "weir_track");
    expect_failure(weir_track(NULL, flow, NULL), WEIR_EINVAL, "weir_track");
    expect_eq(weir_track(tracker, flow, NULL), 0);
    return follow(tracker, flow, out);
}

SCRIPT(cp, bad_track_is_refused_and_the_body_goes_on) {
    weir_flow *watch = keep(weir_watch(atom_of(4)));
    expect_eq(outcome_of(p, weir_first(weir_cp(&counted_type, misuse, watch))), 4);
}

SCRIPT(cp, signal_that_reads_itself_is_a_cycle) {
    weir_atom *selector = atom_of(0);
    struct choice *choice = choice_of(selector, weir_watch(atom_of(1)), NULL);
    choice->branches[1] = keep(shared(chosen(choice)));
    struct observer *seen = observe(weir_ref(choice->branches[1]));
    at(p, 1);
    set(selector, 1);
    at(p, 2);
    expect_log(seen, "1@0 failed@1");
    expect_error(seen, WEIR_ECYCLE, "depends on itself");
}

SCRIPT(cp, cycle_through_other_nodes_fails_them_all) {
    weir_atom *selector = atom_of(0);
    struct choice *choice = choice_of(selector, weir_watch(atom_of(1)), NULL);
    weir_flow *a = keep(shared(chosen(choice)));
    weir_flow *b = keep(shared(weir_cp(&counted_type, follow, a)));
    choice->branches[1] = keep(shared(sum_of(NULL, weir_ref(b))));
    struct observer *seen[] = {observe(weir_ref(a)), observe(weir_ref(b)),
                               observe(weir_ref(choice->branches[1]))};
    at(p, 1);
    set(selector, 1);
    at(p, 2);
    for (int i = 0; i < 3; i++) {
        expect_log(seen[i], "1@0 failed@1");
        expect_error(seen[i], WEIR_ECYCLE, "depends on itself");
    }
}

SCRIPT(cp, cycle_through_a_relieve_is_an_error) {
    struct choice *choice = choice_of(atom_of(1), weir_watch(atom_of(1)), NULL);
    weir_flow *a = keep(shared(chosen(choice)));
    choice->branches[1] = keep(weir_relieve(weir_ref(a), NULL, NULL));
    struct observer *seen = observe(weir_ref(a));
    at(p, 1);
    expect_error(seen, WEIR_ECYCLE, "depends on itself");
}

SCRIPT(cp, handled_cycle_can_be_left_and_cancelled) {
    weir_atom *selector = atom_of(1);
    struct choice *choice = choice_of(selector, weir_watch(atom_of(1)), NULL);
    weir_flow *a = keep(shared(weir_cp(&counted_type, choose_or_99, choice)));
    choice->branches[1] = a;
    struct observer *seen = observe(weir_ref(a));
    for (int i = 1; i <= 2; i++) {
        at(p, i);
        set(selector, i - 1);
    }
    at(p, 3);
    cancel(seen);
    at(p, 4);
    expect_log(seen, "99@0 1@1 99@2 cancelled@3");
}

SCRIPT(cp, dependency_can_turn_round_without_a_cycle) {
    weir_atom *left = atom_of(0), *right = atom_of(1);
    struct choice *a = choice_of(left, weir_watch(atom_of(10)), NULL);
    struct choice *b = choice_of(right, weir_watch(atom_of(20)), NULL);
    b->branches[1] = keep(shared(chosen(a)));
    a->branches[1] = keep(shared(chosen(b)));
    struct observer *seen =
        observe(sum_of(NULL, weir_ref(a->branches[1]), weir_ref(b->branches[1])));
    for (int i = 1; i <= 3; i++) {
        at(p, i);
        weir_write turn[] = {{left, constant(i % 2)}, {right, constant(1 - i % 2)}};
        expect_eq(weir_transact(turn, 2), 0);
    }
    at(p, 4);
    cancel(seen);
    at(p, 5);
    expect_log(seen, "20@0 40@1 20@2 40@3 cancelled@4");
}
