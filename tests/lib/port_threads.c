/* Ports between real threads. */
#include "tests/lib/ports.h"

PORT_SUITE(port_threads);

enum {
    ITEMS = 2000,
    PARTIES = 3
};

/* Runs `body` on each of several workers, with the worker's index as its context. */
static weir_task *on_each_worker(weir_sp_fn *body) {
    weir_task *tasks[PARTIES];
    for (size_t i = 0; i < PARTIES; i++)
        tasks[i] = weir_on(weir_worker(i), fiber(body, (void *)i));
    return weir_join(tasks, PARTIES, &weir_void_type, NULL, NULL);
}

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static int wait_then_lock(weir_proc *p, void *wait, UNUSED void *out) {
    int result = weir_await(p, (weir_task *)wait, NULL);
    expect_eq(pthread_mutex_lock(&lock), 0);
    pthread_mutex_unlock(&lock);
    return result;
}

static int wake_with_lock_held(UNUSED void *ctx, UNUSED void *out) {
    pthread_mutex_lock(&lock);
    expect(post(1) == 0 && assign(1) == 1 && weir_sem_release(sem) == 0);
    return -pthread_mutex_unlock(&lock);
}

Test(port_threads, waking_with_a_lock_held_runs_no_waiter) {
    weir_task *task =
        together(fiber(wait_then_lock, fetch()), fiber(wait_then_lock, weir_dfv_deref(dfv)),
                 fiber(wait_then_lock, weir_sem_acquire(sem)),
                 after(1, weir_call(&weir_void_type, wake_with_lock_held, NULL)));
    expect_eq(weir_run(task, NULL), 0);
}

static unsigned received[PARTIES * ITEMS];

static void expect_each_received_once(void) {
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT_OF(received); i++)
        wrong += received[i] != 1;
    expect_eq(wrong, 0);
}

static int post_all(weir_proc *p, void *party, UNUSED void *out) {
    for (int i = 0; i < ITEMS; i++, weir_yield(p))
        expect_eq(post((intptr_t)party * ITEMS + i), 0);
    return 0;
}

static int fetch_in_order(weir_proc *p, UNUSED void *party, UNUSED void *out) {
    int64_t next[PARTIES] = {0};
    for (int i = 0; i < ITEMS; i++) {
        int64_t item = await_number(p, fetch());
        expect(item >= next[item / ITEMS]);
        next[item / ITEMS] = item + 1;
        received[item]++;
    }
    return 0;
}

Test(port_threads, mbx_delivers_each_item_once_and_in_its_senders_order) {
    expect_eq(weir_run(together(on_each_worker(fetch_in_order), on_each_worker(post_all)), NULL),
              0);
    expect_each_received_once();
}

static weir_task *impatiently(weir_task *wait, unsigned round) {
    return weir_timeout(weir_timeout(wait, round % 5 * 1000), round % 3 * 1000);
}

static int offer_impatiently(weir_proc *p, void *party, UNUSED void *out) {
    for (unsigned i = 0, round = 0; i < ITEMS; round++) {
        weir_task *task = offer((intptr_t)party * ITEMS + i);
        i += weir_await(p, round % 4 ? impatiently(task, round) : task, NULL) == 0;
    }
    return 0;
}

static int take_in_races(weir_proc *p, UNUSED void *party, UNUSED void *out) {
    for (unsigned i = 0, round = 0; i < ITEMS; round++) {
        weir_task *task = race(take(), take());
        int64_t item = await_number(p, round % 4 ? impatiently(task, round) : task);
        if (item >= 0)
            received[item]++, i++;
    }
    return 0;
}

Test(port_threads, rdv_loses_nothing_to_timeouts_and_races) {
    expect_eq(
        weir_run(together(on_each_worker(take_in_races), on_each_worker(offer_impatiently)), NULL),
        0);
    expect_each_received_once();
    expect_eq(drain(take()), 0);
}

Test(port_threads, item_that_races_nested_timeouts_is_given_or_kept) {
    for (unsigned round = 0; round < 1000; round++) {
        struct launched run;
        launch(&run, weir_worker(0), impatiently(fetch(), round));
        dither(round);
        post(1);
        int64_t outcome = land(&run);
        expect(outcome == 1 || outcome == WEIR_ETIMEDOUT);
        expect_eq(drain(fetch()), outcome != 1);
    }
}

Test(port_threads, item_taken_on_another_loop_goes_back) {
    for (int round = 0; round < 200; round++) {
        expect(post(1) == 0 && post(2) == 0);
        expect_eq(run_number(race(number(0), weir_on(weir_worker(0), fetch()))), 0);
        expect_eq(drain(fetch()), 12);
    }
}

static int inside, entries; /* guarded by the semaphore alone */

static int enter_alone(weir_proc *p, UNUSED void *ctx, UNUSED void *out) {
    expect_eq(inside++, 0);
    weir_yield(p);
    inside--;
    entries++;
    return 0;
}

static int hold_impatiently(weir_proc *p, UNUSED void *party, UNUSED void *out) {
    for (unsigned i = 0, round = 0; i < ITEMS / 4; round++) {
        weir_task *task = weir_holding(sem, fiber(enter_alone, NULL));
        i += weir_await(p, round % 4 ? impatiently(task, round) : task, NULL) == 0;
    }
    return 0;
}

Test(port_threads, sem_excludes_and_keeps_its_permit_through_timeouts) {
    weir_sem_release(sem);
    expect_eq(weir_run(on_each_worker(hold_impatiently), NULL), 0);
    expect_eq(entries, PARTIES * (ITEMS / 4));
    expect_eq(drain_permits(), 1);
}

static int winners;
static int64_t seen[PARTIES];

static int read_dfv(weir_proc *p, void *party, UNUSED void *out) {
    seen[(size_t)party] = await_number(p, weir_dfv_deref(dfv));
    return 0;
}

static int assign_dfv(UNUSED weir_proc *p, void *party, UNUSED void *out) {
    __atomic_fetch_add(&winners, assign((intptr_t)party), __ATOMIC_RELAXED);
    return 0;
}

Test(port_threads, dfv_has_one_winner_whom_every_reader_sees) {
    for (int round = 1; round <= 200; round++) {
        expect_eq(weir_run(together(on_each_worker(read_dfv), on_each_worker(assign_dfv)), NULL),
                  0);
        expect_eq(winners, round);
        expect(seen[0] >= 0 && seen[0] == seen[1] && seen[1] == seen[2]);
        weir_dfv_unref(dfv);
        dfv = weir_dfv_new(&counted_type);
    }
}
