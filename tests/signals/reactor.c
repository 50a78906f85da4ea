#include "tests/signals/script.h"

SUITE(reactor);

/* What a reactor's boot starts. It gives `value`. */
struct plan {
    weir_flow *streams[2], *signal;
    int64_t value;
    weir_scope *scope;
    weir_flow *published; /* the signal, or else the last stream */
};

static int boot(weir_scope *scope, void *ctx, void *out) {
    struct plan *plan = ctx;
    plan->scope = scope;
    for (int i = 0; i < 2 && plan->streams[i]; i++)
        plan->published = keep(weir_scope_stream(scope, plan->streams[i]));
    if (plan->signal)
        plan->published = keep(weir_scope_signal(scope, plan->signal));
    return give(out, plan->value);
}

static struct plan *plan_of(struct plan plan) {
    return memcpy(lasting(sizeof plan), &plan, sizeof plan);
}

static struct observer *react(struct plan *plan) {
    return observe_task(weir_reactor(&counted_type, boot, plan));
}

SCRIPT(reactor, with_no_publisher_gives_its_value_at_once) {
    struct observer *seen = react(plan_of((struct plan){.value = 3}));
    at(p, 1);
    expect_log(seen, "3@0 end@0");
}

SCRIPT(reactor, runs_streams_without_subscribers_and_ends_when_all_have) {
    long *items = counter();
    struct observer *seen = react(plan_of((struct plan){
        {counting(timed("5:1 5:2"), items), counting(timed("20:3"), items)}, .value = 7}));
    at(p, 30);
    expect_log(seen, "7@20 end@20");
    expect_eq(*items, 3);
}

SCRIPT(reactor, computes_a_signal_after_every_change) {
    weir_atom *a = atom_of(1);
    long *calls = counter();
    struct observer *seen = react(plan_of((struct plan){.signal = sum_of(calls, weir_watch(a))}));
    for (int i = 1; i <= 3; i++) {
        at(p, i);
        expect_eq(*calls, i);
        set(a, 10 * i);
    }
    at(p, 4);
    cancel(seen);
    at(p, 5);
    expect_log(seen, "cancelled@4");
}

SCRIPT(reactor, publisher_outlives_its_subscribers) {
    struct source *input = source("5:1 5:2 5:3");
    struct plan *plan = plan_of((struct plan){.streams = {flow_of(input)}});
    react(plan);
    at(p, 1);
    expect_eq(outcome_of(p, weir_first(weir_ref(plan->published))), 1);
    at(p, 12);
    expect_eq(outcome_of(p, weir_first(weir_ref(plan->published))), 3);
    expect_eq(input->started, 1);
}

SCRIPT(reactor, failure_of_one_publisher_abandons_the_others) {
    struct source *other = source("100:1");
    other->cleanup_ms = 3;
    struct observer *seen =
        react(plan_of((struct plan){.streams = {timed("5:fail"), flow_of(other)}}));
    at(p, 20);
    expect_log(seen, "failed@8");
    expect_error(seen, -EIO, "broke");
}

SCRIPT(reactor, cancel_reaches_every_publisher) {
    struct source *input = source("100:1");
    input->cleanup_ms = 3;
    struct observer *seen = react(plan_of((struct plan){.streams = {flow_of(input), flow_of(input)},
                                                        .signal = weir_watch(atom_of(1))}));
    at(p, 5);
    cancel(seen);
    at(p, 20);
    expect_log(seen, "cancelled@8");
    expect_eq(input->ended, 2);
}

SCRIPT(reactor, failed_boot_leaves_nothing_running) {
    struct source *input = source("100:1");
    struct observer *seen = react(plan_of((struct plan){{flow_of(input)}, .value = POISON}));
    at(p, 1);
    expect_error(seen, -EDOM, "poisoned");
    expect_eq(input->ended, input->started);
}

SCRIPT(reactor, signal_with_no_first_value_fails_it) {
    struct observer *seen = react(plan_of((struct plan){.signal = timed("5:1")}));
    at(p, 1);
    expect_error(seen, WEIR_EINVAL, "weir_hold");
}

SCRIPT(reactor, waits_for_a_publisher_that_is_started_later) {
    struct plan *plan = plan_of((struct plan){.streams = {timed("10:1")}});
    struct observer *seen = react(plan);
    at(p, 5);
    weir_unref(weir_scope_stream(plan->scope, timed("20:1")));
    at(p, 40);
    expect_log(seen, "0@25 end@25");
}

static int add_to_total(void *total, const void *item) {
    *(long *)total += number_at(item);
    return 0;
}

struct fan {
    int width;
    long total;
};

static int boot_a_fan(weir_scope *scope, void *ctx, void *out) {
    struct fan *fan = ctx;
    weir_flow *numbers = weir_scope_stream(scope, as_counted(weir_range(1, 5)));
    for (int i = 0; i < fan->width; i++)
        weir_unref(
            weir_scope_stream(scope, weir_tap(weir_ref(numbers), add_to_total, &fan->total)));
    weir_unref(numbers);
    return give(out, 0);
}

SCRIPT(reactor, streams_started_together_miss_no_item) {
    for (int width = 3; width <= 3000; width *= 10) {
        struct fan fan = {width, 0};
        expect_eq(outcome_of(p, weir_reactor(&counted_type, boot_a_fan, &fan)), 0);
        expect_eq(fan.total, width * 10);
    }
}

static int boot_a_diamond(weir_scope *scope, void *atom, void *out) {
    weir_flow *a = weir_scope_signal(scope, weir_watch(atom));
    weir_flow *b = weir_scope_signal(scope, sum_of(NULL, weir_ref(a)));
    weir_unref(weir_scope_signal(scope, sum_of(NULL, a, b)));
    return give(out, 0);
}

/* A mix of 332 and 334 adds up to POISON, as twice 333 does. */
SCRIPT(reactor, signals_of_a_scope_do_not_glitch) {
    weir_atom *a = atom_of(332);
    struct observer *seen = observe_task(weir_reactor(&counted_type, boot_a_diamond, a));
    at(p, 1);
    set(a, 334);
    at(p, 2);
    set(a, 333);
    at(p, 3);
    expect_log(seen, "failed@2");
}

SCRIPT(reactor, cancel_ends_a_graph_whose_publishers_read_each_other) {
    struct observer *seen = observe_task(weir_reactor(&counted_type, boot_a_diamond, atom_of(1)));
    at(p, 1);
    cancel(seen);
    at(p, 2);
    expect_log(seen, "cancelled@1");
}

SCRIPT(reactor, subscriber_outside_the_scope_keeps_a_publisher_running) {
    struct plan *plan = plan_of((struct plan){.streams = {timed("5:1 5:2")}});
    struct observer *reactor = react(plan);
    at(p, 1);
    struct observer *outsider = observe(weir_ref(plan->published));
    at(p, 7);
    cancel(reactor);
    at(p, 20);
    expect_log(reactor, "cancelled@7");
    expect_log(outsider, "1@5 2@10 end@10");
}

static weir_flow *publish_from_there(void *scope, const void *item) {
    (void)item;
    return weir_scope_stream(scope, weir_range(0, 1));
}

SCRIPT(reactor, scope_is_refused_on_another_loop) {
    struct plan *plan = plan_of((struct plan){.signal = weir_watch(atom_of(1))});
    react(plan);
    at(p, 1);
    weir_flow *there =
        weir_flat_map(weir_range(0, 1), 1, &weir_i64_type, publish_from_there, plan->scope);
    expect_failure(weir_await(p, weir_on(weir_worker(0), weir_count(there)), NULL), WEIR_EINVAL,
                   "reactor's loop");
    expect_failure(weir_await(p, weir_count(publish_from_there(NULL, NULL)), NULL), WEIR_EINVAL,
                   "scope");
}
