/* A planted fault: CI requires this suite to fail under ThreadSanitizer. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

TestSuite(planted, .timeout = 60);

static volatile long counter;
static atomic_bool written;

static void *increment(void *unused) {
    counter++;
    atomic_store_explicit(&written, true, memory_order_relaxed);
    return unused;
}

Test(planted, race) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, increment, NULL), 0);
    /* TSan can miss accesses that coincide. A relaxed flag parts them without ordering them. */
    while (!atomic_load_explicit(&written, memory_order_relaxed))
        sched_yield();
    counter++;
    cr_assert_eq(pthread_join(thread, NULL), 0);
}
