/* Writers on other threads, and subscribers on other loops. */
#include "tests/signals/script.h"

SUITE(writers);
SUITE(home);

enum {
    WRITERS = 4,
    WRITES = 150, /* their product is below POISON */
};

static int wait_until_reached(void *goal, const void *item) {
    return number_at(item) == *(int64_t *)goal ? WEIR_STOP : 0;
}

static weir_task *until(weir_flow *flow, int64_t goal) {
    return weir_capture(weir_for_each(flow, wait_until_reached, &goal), sizeof goal);
}

/* Run `reader` here while WRITERS threads each call `write`. */
static int race_writers(weir_proc *p, weir_task *reader, weir_via_fn *write, void *ctx) {
    weir_task *tasks[WRITERS + 1] = {reader};
    for (int i = 1; i <= WRITERS; i++)
        tasks[i] = weir_via(weir_blk(), &weir_void_type, write, ctx);
    return weir_await(p, weir_join(tasks, WRITERS + 1, &weir_void_type, NULL, NULL), NULL);
}

static int increment(void *ctx, const void *in, void *out) {
    (void)ctx;
    return give(out, number_at(in) + 1);
}

static int increment_often(weir_job *job, void *atom, void *out) {
    (void)job;
    (void)out;
    int result = 0;
    for (int i = 0; result == 0 && i < WRITES; i++)
        result = weir_atom_update(atom, increment, NULL);
    return result;
}

SCRIPT(writers, no_update_is_lost_and_watchers_on_every_loop_see_the_last) {
    weir_atom *a = atom_of(0);
    weir_task *watcher = until(weir_watch(a), WRITERS * WRITES);
    weir_task *both = weir_join(WEIR_TASKS(weir_on(weir_worker(0), weir_ref(watcher)), watcher),
                                &weir_void_type, NULL, NULL);
    expect_eq(race_writers(p, both, increment_often, a), 0);
    expect_eq(outcome_of(p, weir_first(weir_watch(a))), WRITERS * WRITES);
}

struct ledger {
    weir_atom *debit, *credit, *finished;
};

static int post_entries(weir_job *job, void *ctx, void *out) {
    (void)job;
    (void)out;
    struct ledger *ledger = ctx;
    int result = 0;
    for (int i = 1; result == 0 && i <= WRITES; i++) {
        struct counted entry[] = {counted_new(-i), counted_new(i)};
        result = weir_transact(
            (weir_write[]){{ledger->debit, &entry[0]}, {ledger->credit, &entry[1]}}, 2);
        weir_drop(&counted_type, entry, 2);
    }
    return result < 0 ? result : weir_atom_update(ledger->finished, increment, NULL);
}

static int audit(void *ctx, const void *const *values, size_t count, void *out) {
    (void)ctx;
    (void)count;
    if (number_at(values[0]) + number_at(values[1]) != 0)
        return weir_fail(-EDOM, "half of a transaction was seen");
    return give(out, number_at(values[2]));
}

SCRIPT(writers, no_loop_sees_half_of_a_transaction) {
    struct ledger ledger = {atom_of(0), atom_of(0), atom_of(0)};
    weir_flow *audited = weir_latest(WEIR_FLOWS(weir_watch(ledger.debit), weir_watch(ledger.credit),
                                                weir_watch(ledger.finished)),
                                     &counted_type, audit, NULL);
    weir_task *afresh = weir_count(weir_repeat(weir_take(weir_ref(audited), 1), WRITES));
    weir_task *auditors =
        weir_join(WEIR_TASKS(weir_on(weir_worker(0), afresh), until(audited, WRITERS)),
                  &weir_void_type, NULL, NULL);
    expect_eq(race_writers(p, auditors, post_entries, &ledger), 0);
}

static int append_often(weir_job *job, void *store, void *out) {
    (void)job;
    (void)out;
    struct counted one = counted_new(1);
    int result = 0;
    for (int i = 0; result == 0 && i < WRITES; i++)
        result = weir_store_append(store, &one);
    weir_drop(&counted_type, &one, 1);
    return result;
}

SCRIPT(writers, store_gives_each_delta_once_to_readers_on_every_loop) {
    weir_store *store = weir_store_new(&counted_type, constant(0), add_into, NULL);
    weir_task *reader =
        until(weir_reductions(weir_store_read(store), &counted_type, constant(0), add_into, NULL),
              WRITERS * WRITES);
    weir_task *both = weir_join(WEIR_TASKS(weir_on(weir_worker(0), weir_ref(reader)), reader),
                                &weir_void_type, NULL, NULL);
    expect_eq(race_writers(p, both, append_often, store), 0);
    expect_eq(outcome_of(p, weir_first(weir_store_read(store))), WRITERS * WRITES);
    weir_store_unref(store);
}

static int worker_index(void *calls, void *out) {
    ++*(long *)calls;
    return give(out, weir_loop_current() == weir_worker(0)   ? 0
                     : weir_loop_current() == weir_worker(1) ? 1
                                                             : 100);
}

SCRIPT(home, memo_runs_once_on_its_home_for_every_loop) {
    long *calls = counter();
    weir_task *memo =
        weir_home(weir_memo(weir_call(&counted_type, worker_index, calls)), weir_worker(1));
    weir_task *three = weir_join(WEIR_TASKS(weir_on(weir_worker(0), weir_ref(memo)),
                                            weir_on(weir_worker(1), weir_ref(memo)), memo),
                                 &counted_type, add, NULL);
    expect_eq(outcome_of(p, three), 3);
    expect_eq(*calls, 1);
}

SCRIPT(home, cancel_from_another_loop_reaches_the_run) {
    weir_task *memo = weir_home(weir_memo(weir_never(&counted_type)), weir_worker(0));
    weir_flow *stream =
        weir_flow_home(weir_stream(weir_from_task(weir_never(&counted_type)), 1), weir_worker(0));
    weir_flow *signal = weir_flow_home(shared(weir_watch(atom_of(1))), weir_worker(0));
    weir_task *tasks[] = {memo, weir_last(stream), weir_last(signal)};
    for (int i = 0; i < 3; i++)
        expect_eq(outcome_of(p, weir_timeout(tasks[i], weir_millis(1))), WEIR_ETIMEDOUT);
}

static weir_task *total_of(weir_flow *flow) {
    return weir_reduce(flow, &counted_type, constant(0), add_into, NULL);
}

SCRIPT(home, stream_gives_every_item_to_a_quorum_of_three_loops) {
    weir_flow *stream =
        weir_flow_home(weir_stream(as_counted(weir_range(1, 501)), 3), weir_worker(0));
    weir_task *total = total_of(stream);
    weir_task *three = weir_join(WEIR_TASKS(weir_on(weir_worker(0), weir_ref(total)),
                                            weir_on(weir_worker(1), weir_ref(total)), total),
                                 &counted_type, add, NULL);
    expect_eq(outcome_of(p, three), 3 * 500 * 501 / 2);
}

SCRIPT(home, signal_of_another_loop_feeds_latest_sample_and_cp) {
    weir_atom *a = atom_of(1);
    weir_flow *far = keep(weir_flow_home(shared(weir_watch(a)), weir_worker(0)));
    weir_flow *sampled = weir_sample(WEIR_FLOWS(weir_ref(far)), as_counted(weir_range(10, 12)),
                                     &counted_type, add, NULL);
    expect_eq(outcome_of(p, total_of(sampled)), 11 + 12);
    weir_cursor *cursors[] = {
        weir_cursor_open(p, sum_of(NULL, weir_ref(far))),
        weir_cursor_open(p, shared(weir_cp(&counted_type, follow, far))),
    };
    for (int value = 1; value <= 3; set(a, ++value))
        for (int i = 0; i < 2; i++)
            expect_eq(take(cursors[i]), value);
}

SCRIPT(home, signal_with_a_fold_loses_no_delta_on_the_way) {
    weir_flow *deltas = weir_hold(timed("0:1 0:2 0:3 0:4 0:5"), constant(0));
    weir_flow *far = weir_flow_home(weir_signal(deltas, add_into, NULL), weir_worker(0));
    expect_eq(outcome_of(p, total_of(far)), 15);
}

SCRIPT(home, failure_crosses_with_its_message) {
    weir_flow *signal = shared(weir_hold(timed("0:fail"), constant(0)));
    weir_task *tasks[] = {
        weir_home(weir_memo(weir_last(timed("0:fail"))), weir_worker(0)),
        weir_last(weir_flow_home(weir_stream(timed("0:1 0:fail"), 1), weir_worker(0))),
        weir_last(weir_flow_home(signal, weir_worker(0))),
    };
    for (int i = 0; i < 3; i++)
        expect_failure(weir_await(p, tasks[i], NULL), -EIO, "broke");
}

SCRIPT(home, is_the_worker_of_the_first_subscriber) {
    long *calls = counter();
    weir_atom *a = atom_of(1);
    weir_flow *signal = keep(shared(sum_of(calls, weir_watch(a))));
    weir_cursor *first = weir_cursor_open(p, weir_flow_on(weir_worker(0), weir_ref(signal)));
    expect_eq(take(first), 1);
    expect_eq(outcome_of(p, weir_first(weir_ref(signal))), 1);
    expect_eq(weir_cursor_close(first), 0);
    expect_eq(*calls, 1);
}

SCRIPT(home, inside_a_run_is_refused_to_other_loops_until_it_is_left) {
    weir_flow *never = weir_from_task(weir_never(&counted_type));
    weir_task *tasks[] = {
        keep_task(weir_memo(weir_never(&counted_type))),
        keep_task(weir_last(weir_stream(never, 1))),
        keep_task(weir_last(shared(weir_watch(atom_of(1))))),
    };
    for (int i = 0; i < 3; i++) {
        weir_cursor *here = weir_cursor_open(p, weir_from_task(weir_ref(tasks[i])));
        weir_await(p, weir_sleep(1), NULL);
        expect_failure(weir_await(p, weir_on(weir_worker(0), weir_ref(tasks[i])), NULL),
                       WEIR_EINVAL, "make a worker its home");
        expect_eq(weir_cursor_close(here), 0);
        weir_task *there = weir_on(weir_worker(0), weir_timeout(weir_ref(tasks[i]), 1));
        expect_eq(outcome_of(p, there), WEIR_ETIMEDOUT);
    }
}

SCRIPT(home, is_not_needed_to_read_a_run_that_has_ended) {
    long *calls = counter();
    weir_task *memo = weir_memo(weir_call(&counted_type, worker_index, calls));
    weir_task *last = weir_last(shared(weir_hold(timed("1:7"), constant(0))));
    expect_eq(outcome_of(p, weir_ref(memo)), 100);
    expect_eq(outcome_of(p, weir_ref(last)), 7);
    expect_eq(outcome_of(p, weir_on(weir_worker(0), memo)), 100);
    expect_eq(outcome_of(p, weir_on(weir_worker(0), last)), 7);
}

SCRIPT(home, moves_between_workers_that_come_and_go) {
    weir_flow *signal = shared(sum_of(NULL, weir_watch(atom_of(1))));
    weir_task *visits = total_of(weir_repeat(weir_take(signal, 1), 50));
    weir_task *both = weir_join(
        WEIR_TASKS(weir_on(weir_worker(0), weir_ref(visits)), weir_on(weir_worker(1), visits)),
        &counted_type, add, NULL);
    expect_eq(outcome_of(p, both), 100);
}

SCRIPT(home, needs_a_loop_and_a_publisher_that_was_just_made) {
    weir_atom *a = atom_of(1);
    struct observer *refused[] = {
        observe(weir_flow_home(sum_of(NULL, weir_watch(a)), weir_worker(0))),
        observe(weir_flow_home(shared(weir_watch(a)), NULL)),
        observe(weir_flow_home(weir_ref(keep(shared(weir_watch(a)))), weir_worker(0))),
        observe_task(weir_home(weir_never(&counted_type), weir_worker(0))),
        observe_task(weir_home(NULL, weir_worker(0))),
    };
    at(p, 1);
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        expect_error(refused[i], WEIR_EINVAL, "home");
}
