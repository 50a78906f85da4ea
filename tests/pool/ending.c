/* How instances and pools end: by age, and by closing. */
#include "tests/pool/plant.h"

SUITE(limits);
SUITE(closing);

SCRIPT(limits, idle_time_counts_from_the_last_return) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 2, .max_idle = weir_millis(10)});
    together(p, VISIT(pool, "a", 0, 2), VISIT(pool, "b", 1, 2), VISIT(pool, "c", 8, 20));
    wait_until(p, 100);
    expect_notes("+1@0 a=1@0 +2@1 b=2@1 c=2@8 -1@12 -2@38");
    expect_counts(pool, "");
}

SCRIPT(limits, old_instance_is_finalized_once_it_is_not_lent) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 1, .max_lifetime = weir_millis(10)});
    together(p, VISIT(pool, "a", 0, 30), VISIT(pool, "b", 1, 1), VISIT(pool, "c", 35, 1));
    wait_until(p, 100);
    expect_notes("+1@0 a=1@0 -1@30 +2@30 b=2@30 c=2@35 -2@40");
}

SCRIPT(limits, instance_that_is_returned_later_can_expire_sooner) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 2, .max_lifetime = weir_millis(20)});
    together(p, VISIT(pool, "a", 0, 15), VISIT(pool, "b", 10, 1));
    wait_until(p, 100);
    expect_notes("+1@0 a=1@0 +2@10 b=2@10 -1@20 -2@30");
}

SCRIPT(limits, instance_is_not_lent_at_the_moment_that_it_expires) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 1, .max_idle = weir_millis(10)});
    together(p, VISIT(pool, "a"), VISIT(pool, "b", 10));
    expect_notes("+1@0 a=1@0 -1@10 +2@10 b=2@10");
}

SCRIPT(limits, instance_that_expires_during_its_check_is_not_lent) {
    weir_pool *pool = open_pool(
        p, (weir_pool_options){.size = 1, .check = check_health, .max_lifetime = weir_millis(10)});
    plant.check_time = 20;
    together(p, VISIT(pool, "a", 0, 2), VISIT(pool, "b", 1));
    expect_notes("+1@0 a=1@0 -1@22 +2@22 b=2@22");
}

static int close_later(weir_proc *p, void *pool, void *out) {
    (void)out;
    wait_until(p, 5);
    return weir_await(p, weir_pool_close(pool), NULL);
}

static weir_task *close_at_5(weir_pool *pool) {
    return weir_sp(&weir_void_type, close_later, pool);
}

SCRIPT(closing, refuses_waiters_and_newcomers_and_waits_for_leases) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 1, .check = check_health});
    plant.release_time = 3;
    together(p, VISIT(pool, "a", 0, 10), VISIT(pool, "b", 1), close_at_5(pool), close_at_5(pool),
             VISIT(pool, "c", 6));
    expect_notes("+1@0 a=1@0 b!pool closed@5 c!pool closed@6 -1@13");
    expect_eq(now(), 13);
    expect_eq(plant.checked, 0);
    expect_failure(weir_await(p, weir_pool_lease(pool), NULL), WEIR_ECLOSED, "pool closed");
}

SCRIPT(closing, finalizes_idle_instances_at_once_and_together) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 2, .max_idle = weir_seconds(1)});
    plant.release_time = 3;
    together(p, VISIT(pool, "a", 0, 2), VISIT(pool, "b", 0, 2), close_at_5(pool));
    expect_eq(plant.released, 2);
    expect_eq(now(), 8);
}

SCRIPT(closing, finalizes_an_instance_that_was_being_made) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 1});
    plant.make_time = plant.release_time = 10;
    together(p, VISIT(pool, "a"), close_at_5(pool));
    expect_notes("+1@10 a!pool closed@10 -1@20");
}

SCRIPT(closing, finalizes_an_instance_that_was_being_checked) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 1, .check = check_health});
    plant.check_time = 10;
    together(p, VISIT(pool, "a"), close_at_5(pool));
    expect_eq(plant.released, 1);
}

SCRIPT(closing, succeeds_though_a_finalizer_fails) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 1});
    plant.release_fails = true;
    together(p, VISIT(pool, "a"), close_at_5(pool));
    expect_counts(pool, "");
}

SCRIPT(closing, begins_with_the_last_reference_and_leaves_leases_good) {
    weir_pool *pool = weir_pool_new(
        planted(), &(weir_pool_options){.size = 2, .home = weir_loop_current()}, NULL);
    weir_lease *lease = borrow(p, pool);
    weir_lease_unref(borrow(p, pool));
    weir_pool_unref(pool);
    wait_until(p, 5);
    expect_eq(number_of(lease), 1);
    weir_lease_unref(lease);
    wait_until(p, 6);
    expect_notes("+1@0 +2@0 -2@0 -1@5");
}

static weir_task *lease_of(void *ctx, const void *pool) {
    (void)ctx;
    return weir_pool_lease(*(weir_pool *const *)pool);
}

static int keep(void *kept, const void *lease, void *out) {
    (void)out;
    return weir_copy(&weir_lease_type, kept, lease, 1);
}

static weir_task *keep_a_lease(void *kept, const void *pool) {
    return weir_task_map(lease_of(NULL, pool), &weir_void_type, keep, kept);
}

/* A lease of `pooled`, whose limit of 7 ms has passed, and whose loop has been freed. */
static weir_lease *outlast(weir_resource *pooled) {
    weir_lease *lease = NULL;
    weir_duration ended_at;
    weir_task *use = weir_with(pooled, &weir_void_type, keep_a_lease, (void *)&lease);
    expect_failure(run_virtual(0, use, NULL, &ended_at), WEIR_ETIMEDOUT, "with 1 lease");
    expect_eq(ended_at, weir_millis(7));
    return lease;
}

Test(closing, lease_that_outlives_the_limit_and_the_loop_is_still_finalized) {
    weir_pool_options options = {.size = 2, .close_limit = weir_millis(7)};
    weir_lease *lease = outlast(weir_pooled(planted(), &options, NULL));
    expect_eq(number_of(lease), 1);
    weir_lease_unref(lease);
    expect_ok(weir_shutdown());
    expect_eq(plant.released, 1);
}

static void mark(void *gone) {
    tally_add(gone, 1);
}

static void expect_unmarked(void *gone, const weir_pool_event *event) {
    (void)event;
    expect_eq(tally_get(gone), 0);
}

Test(closing, owned_context_outlives_a_lease_that_outlives_the_limit) {
    weir_pool_options options = {
        .size = 1, .report = expect_unmarked, .close_limit = weir_millis(7)};
    tally gone = {0};
    weir_lease_unref(outlast(weir_own(weir_pooled(planted(), &options, &gone), &gone, mark)));
    expect_ok(weir_shutdown());
    expect_eq(tally_get(&gone), 1);
}

SCRIPT(closing, goes_on_after_a_cancel) {
    weir_pool *pool = open_pool(p, (weir_pool_options){.size = 1});
    weir_lease *lease = borrow(p, pool);
    weir_task *impatient =
        weir_any(&weir_void_type, WEIR_TASKS(weir_pool_close(pool), weir_sleep(weir_millis(5))));
    expect_ok(weir_await(p, impatient, NULL));
    expect_eq(weir_await(p, weir_pool_lease(pool), NULL), WEIR_ECLOSED);
    weir_lease_unref(lease);
}

Test(closing, shutdown_waits_for_neither_a_check_nor_the_idle_limit) {
    weir_pool_options options = {.size = 2, .check = check_health, .max_idle = weir_seconds(1000)};
    weir_pool *pool = weir_pool_new(planted(), &options, NULL);
    weir_lease *first, *second;
    plant.health = 1;
    expect_ok(weir_run(weir_pool_lease(pool), &first));
    expect_ok(weir_run(weir_pool_lease(pool), &second));
    weir_lease_unref(first);
    while (!weir_pool_statistics(pool).idle)
        let_others_run();
    plant.check_time = 1000000;
    weir_lease_unref(second);
    expect_ok(weir_shutdown());
    expect_counts(pool, "1 idle");
    expect_ok(weir_run(weir_pool_close(pool), NULL));
    weir_pool_unref(pool);
    expect_eq(plant.released, 2);
}

Test(closing, freeing_the_home_finishes_what_the_last_reference_began) {
    weir_loop *home = weir_loop_new_virtual(0);
    weir_pool_options options = {.size = 1, .max_idle = weir_seconds(1), .home = home};
    weir_pool *pool = weir_pool_new(planted(), &options, NULL);
    plant.release_time = 3;
    expect_ok(weir_loop_run(home, weir_pool_lease(pool), NULL));
    weir_pool_unref(pool);
    expect_ok(weir_loop_free(home));
    expect_notes("+1@0 -1@3");
}
