/* weir_set_allocator. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/faults/sweep.h"

SUITE(allocator);

static size_t requests_for_tasks(int count) {
    shortage_begin((struct shortage){.of = MEMORY});
    for (int i = 0; i < count; i++)
        cr_assert_eq(weir_run(weir_sleep(0), NULL), 0);
    return shortage_end();
}

Test(allocator, sees_every_allocation_with_no_caches) {
    heap_install(true);
    cr_expect_geq(requests_for_tasks(100), 200);
    cr_expect_gt(heap_blocks(), 0);
    assert_nothing_left("at the end");
}

Test(allocator, gets_cached_blocks_back_with_their_sizes) {
    heap_install(false);
    for (size_t size = 0; size < 1000; size++)
        weir_handle_unref(weir_handle_new(size, NULL));
    weir_sem_unref(weir_sem_new(1));
    cr_assert_eq(weir_run(expect_counting(weir_flow_on(weir_worker(0), counting(50)), 50), NULL),
                 0);
    assert_nothing_left("at the end");
}

Test(allocator, is_refused_after_a_run_until_shutdown) {
    cr_assert_eq(weir_run(weir_sleep(0), NULL), 0);
    expect_failure(weir_set_allocator(NULL, NULL), -EBUSY, "weir holds memory");
    weir_shutdown();
    cr_expect_eq(weir_set_allocator(NULL, NULL), 0);
}

Test(allocator, is_refused_while_a_description_is_alive) {
    weir_task *task = weir_sleep(0);
    weir_shutdown();
    expect_failure(weir_set_allocator(NULL, NULL), -EBUSY, "weir holds memory");
    weir_unref(task);
    cr_expect_eq(weir_set_allocator(NULL, NULL), 0);
}

static void *make_task(void *unused) {
    (void)unused;
    return weir_sleep(0);
}

Test(allocator, counts_what_an_exited_thread_has_left) {
    pthread_t thread;
    void *task;
    cr_assert_eq(pthread_create(&thread, NULL, make_task, NULL), 0);
    pthread_join(thread, &task);
    expect_failure(weir_set_allocator(NULL, NULL), -EBUSY, "weir holds memory");
    weir_task_unref(task);
    cr_expect_eq(weir_set_allocator(NULL, NULL), 0);
}

static void *never_allocate(void *ctx, size_t size, size_t align) {
    (void)ctx, (void)size, (void)align;
    abort();
}

Test(allocator, needs_both_functions_or_neither) {
    expect_failure(weir_set_allocator(&(weir_allocator){.allocate = never_allocate}, NULL),
                   WEIR_EINVAL, "both functions");
    cr_assert_eq(weir_set_allocator(&(weir_allocator){.no_caches = true}, NULL), 0);
    cr_expect_eq(weir_run(weir_sleep(0), NULL), 0);
}

Test(allocator, is_left_alone_once_replaced) {
    heap_install(true);
    cr_assert_eq(weir_set_allocator(NULL, NULL), 0);
    cr_expect_eq(requests_for_tasks(1), 0);
}
