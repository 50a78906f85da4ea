/* Ports on one loop, on virtual time. */
#include "tests/lib/ports.h"

PORT_SUITE(port);

static int post_digits(void *digits, UNUSED void *out) {
    for (const char *digit = digits; *digit; digit++)
        expect_eq(post(*digit - '0'), 0);
    return 0;
}

static weir_task *posting(char *digits) {
    return weir_call(&weir_void_type, post_digits, digits);
}

static int release(UNUSED void *ctx, UNUSED void *out) {
    return weir_sem_release(sem);
}

static weir_task *releasing(void) {
    return weir_call(&weir_void_type, release, NULL);
}

static int assign_seven(UNUSED void *ctx, UNUSED void *out) {
    expect_eq(assign(7), 1);
    return 0;
}

static int as_digits(UNUSED void *ctx, const void *const *values, size_t count, void *out) {
    int64_t digits = 0;
    for (size_t i = 1; i < count; i++)
        digits = 10 * digits + number_at(values[i]);
    return give(out, digits);
}

/* The numbers of the other tasks, which run beside `driver`. */
#define digits_beside(driver, ...)                                                                 \
    weir_join(WEIR_TASKS(driver, __VA_ARGS__), &counted_type, as_digits, NULL)

Test(port, dfv_wakes_every_reader_and_keeps_its_first_value) {
    expect_run(0, cancelled_at(1, weir_dfv_deref(dfv)), WEIR_ECANCELED, 1);
    expect_run(1,
               digits_beside(after(5, weir_call(&weir_void_type, assign_seven, NULL)),
                             weir_dfv_deref(dfv), weir_dfv_deref(dfv)),
               77, 5);
    expect_eq(assign(8), 0);
    expect_always(weir_dfv_deref(dfv), 7, 0);
}

Test(port, mbx_keeps_items_in_order) {
    post_digits("1234", NULL);
    expect_eq(drain(fetch()), 1234);
}

Test(port, mbx_serves_waiters_in_order_of_arrival) {
    expect_always(digits_beside(after(9, posting("123")), after(3, fetch()), after(1, fetch()),
                                after(2, fetch())),
                  312, 9);
}

Test(port, cancelled_waiter_leaves_no_mark) {
    expect_always(digits_beside(together(weir_attempt(cancelled_at(5, after(2, fetch()))),
                                         after(9, posting("12"))),
                                after(1, fetch()), after(3, fetch())),
                  12, 9);
}

Test(port, newcomer_does_not_overtake_a_waiter_that_was_served) {
    expect_always(digits_beside(nap(0), fetch(), after(1, in_turn(posting("12"), fetch()))), 12, 1);
}

Test(port, operation_that_need_not_wait_succeeds_after_a_cancel) {
    weir_task *late = in_turn(weir_compel(after(2, together(posting("4"), releasing()))),
                              weir_holding(sem, fetch()));
    expect_run(0, cancelled_at(1, late), 4, 2);
    expect_eq(drain_permits(), 1);
}

Test(port, rdv_sides_wait_for_each_other) {
    expect_always(digits_beside(after(5, take()), in_turn(offer(3), number(1))), 1, 5);
    expect_always(digits_beside(after(5, offer(3)), take()), 3, 5);
}

Test(port, rdv_serves_both_sides_in_order_of_arrival) {
    expect_always(digits_beside(together(after(2, offer(2)), after(1, offer(1))), after(5, take()),
                                after(6, take())),
                  12, 6);
    expect_always(
        digits_beside(after(5, in_turn(offer(1), offer(2))), after(2, take()), after(1, take())),
        21, 5);
}

Test(port, cancelled_giver_takes_its_item_away) {
    expect_always(cancelled_at(1, offer(1)), WEIR_ECANCELED, 1);
    expect_eq(drain(take()), 0);
}

Test(port, sem_counts_beyond_its_first_permits) {
    weir_sem_unref(sem);
    sem = weir_sem_new(2);
    expect_eq(weir_sem_release(sem), 0);
    expect_eq(drain_permits(), 111);
}

static weir_task *visit(uint64_t at, char name) {
    return after(at, weir_holding(sem, in_turn(note(name), nap(10))));
}

Test(port, holding_admits_in_order_of_arrival) {
    weir_sem_release(sem);
    FOR_EACH_SEED(seed) {
        expect_run(seed,
                   together(visit(2, 'c'), in_turn(visit(0, 'a'), visit(0, 'd')), visit(1, 'b')), 0,
                   40);
        expect_trace("abcd");
    }
}

Test(port, holding_releases_however_it_ends_but_only_what_it_got) {
    expect_always(cancelled_at(1, weir_holding(sem, note('x'))), WEIR_ECANCELED, 1);
    expect_trace("");
    weir_sem_release(sem);
    expect_always(weir_holding(sem, number(1)), 1, 0);
    expect_always(weir_holding(sem, failing(-EIO, "x")), -EIO, 0);
    expect_always(cancelled_at(1, weir_holding(sem, never())), WEIR_ECANCELED, 1);
    expect_eq(drain_permits(), 1);
}

Test(port, losers_of_a_race_give_items_back_in_order) {
    FOR_EACH_SEED(seed) {
        post_digits("1234", NULL);
        expect_run(seed, race(fetch(), fetch(), fetch()), 1, 0);
        expect_eq(drain(fetch()), 234);
    }
}

Test(port, losers_that_were_waiting_give_items_back_in_order) {
    static const int64_t rest[] = {0, 2345, 1345, 1245, 1235};
    FOR_EACH_SEED(seed) {
        struct counted out;
        weir_task *task =
            digits_beside(after(1, posting("12345")), any(fetch(), fetch(), fetch(), fetch()));
        int64_t winner = unwrap(run_virtual(seed, task, &out, NULL), &out);
        cr_assert(winner >= 1 && winner <= 4);
        expect_eq(drain(fetch()), rest[winner]);
    }
}

Test(port, failed_join_gives_back_items_and_permits) {
    FOR_EACH_SEED(seed) {
        post_digits("123", NULL);
        weir_sem_release(sem);
        expect_run(seed,
                   together(fetch(), weir_sem_acquire(sem), fetch(), after(1, failing(-EIO, "x"))),
                   -EIO, 1);
        expect_eq(drain(fetch()), 123);
        expect_eq(drain_permits(), 1);
    }
}

Test(port, permit_goes_back_in_time_for_a_siblings_clean_up) {
    weir_sem_release(sem);
    expect_always(together(weir_sem_acquire(sem), on_cancel(weir_holding(sem, nap(2))),
                           after(1, failing(-EIO, "x"))),
                  -EIO, 3);
}

Test(port, item_goes_back_through_tasks_that_only_pass_it_on) {
    post_digits("123456", NULL);
    expect_run(0,
               race(number(0), weir_timeout(fetch(), 1), weir_compel(fetch()),
                    any(fetch(), never()), weir_retry(fetch(), NULL, NULL),
                    weir_own(fetch(), NULL, NULL)),
               0, 0);
    expect_eq(drain(fetch()), 123456);
}

Test(port, rdv_keeps_a_losers_item_for_the_next_taker) {
    expect_run(0, digits_beside(offer(5), after(1, race(number(1), take()))), 1, 1);
    expect_eq(drain(take()), 5);
}

Test(port, item_that_arrives_at_two_deadlines_is_given_or_kept) {
    int given = 0;
    for (uint64_t seed = 0; seed < 64; seed++) {
        weir_task *wait = weir_timeout(weir_timeout(fetch(), weir_millis(5)), weir_millis(5));
        int result = run_virtual(
            seed, together(weir_compel(after(5, posting("1"))), in_turn(wait, note('g'))), NULL,
            NULL);
        expect(result == 0 || result == WEIR_ETIMEDOUT);
        expect_trace(result == 0 ? "g" : "");
        expect_eq(drain(fetch()), result != 0);
        given += result == 0;
    }
    expect(given > 0 && given < 64);
}

Test(port, task_keeps_its_port_alive_and_the_last_reference_drops_the_items) {
    post_digits("12", NULL);
    weir_task *task = fetch();
    weir_mbx_unref(weir_mbx_ref(mbx));
    weir_mbx_unref(mbx);
    mbx = NULL;
    expect_eq(counted_live(), 2);
    expect_eq(run_number(task), 1);
    expect_eq(counted_live(), 0);
}

Test(port, item_that_cannot_be_copied_changes_nothing) {
    weir_mbx *box = weir_mbx_new(&uncopyable_type);
    weir_dfv *variable = weir_dfv_new(&uncopyable_type);
    expect_error(weir_mbx_post(box, &(int){1}), -ENOSPC, "no copy");
    expect_error(weir_dfv_assign(variable, &(int){1}), -ENOSPC, "no copy");
    expect_run(0, cancelled_at(1, weir_mbx_fetch(box)), WEIR_ECANCELED, 1);
    expect_run(0, cancelled_at(1, weir_dfv_deref(variable)), WEIR_ECANCELED, 1);
    weir_mbx_unref(box);
    weir_dfv_unref(variable);
}

Test(port, null_is_refused) {
    expect(!weir_dfv_new(NULL) && !weir_mbx_new(NULL) && !weir_rdv_new(NULL));
    expect_error(weir_dfv_assign(NULL, ""), WEIR_EINVAL, "weir_dfv_assign");
    expect_error(weir_dfv_assign(dfv, NULL), WEIR_EINVAL, "weir_dfv_assign");
    expect_error(weir_mbx_post(NULL, ""), WEIR_EINVAL, "weir_mbx_post");
    expect_error(weir_mbx_post(mbx, NULL), WEIR_EINVAL, "weir_mbx_post");
    expect_error(weir_sem_release(NULL), WEIR_EINVAL, "weir_sem_release");
    expect_error(run_once(weir_dfv_deref(NULL)), WEIR_EINVAL, "weir_dfv_deref");
    expect_error(run_once(weir_mbx_fetch(NULL)), WEIR_EINVAL, "weir_mbx_fetch");
    expect_error(run_once(weir_rdv_take(NULL)), WEIR_EINVAL, "weir_rdv_take");
    expect_error(run_once(weir_rdv_give(NULL, "")), WEIR_EINVAL, "weir_rdv_give");
    expect_error(run_once(weir_rdv_give(rdv, NULL)), WEIR_EINVAL, "weir_rdv_give");
    expect_error(run_once(weir_sem_acquire(NULL)), WEIR_EINVAL, "weir_sem_acquire");
}
