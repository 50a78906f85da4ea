/* One port of each kind for every test, with struct counted items. */
#ifndef TESTS_LIB_PORTS_H
#define TESTS_LIB_PORTS_H

#include "tests/lib/tasks.h"

static weir_dfv *dfv;
static weir_mbx *mbx;
static weir_rdv *rdv;
static weir_sem *sem; /* starts with no permit */

static inline void set_up_ports(void) {
    dfv = weir_dfv_new(&counted_type);
    mbx = weir_mbx_new(&counted_type);
    rdv = weir_rdv_new(&counted_type);
    sem = weir_sem_new(0);
}

static inline void tear_down_ports(void) {
    weir_dfv_unref(dfv);
    weir_mbx_unref(mbx);
    weir_rdv_unref(rdv);
    weir_sem_unref(sem);
    expect_nothing_left();
}

#define PORT_SUITE(name)                                                                           \
    TestSuite(name, .timeout = TEST_SECONDS, .init = set_up_ports, .fini = tear_down_ports)

static inline int assign(int64_t value) {
    struct counted item = counted_new(value);
    int result = weir_dfv_assign(dfv, &item);
    weir_drop(&counted_type, &item, 1);
    return result;
}

static inline int post(int64_t value) {
    struct counted item = counted_new(value);
    int result = weir_mbx_post(mbx, &item);
    weir_drop(&counted_type, &item, 1);
    return result;
}

static inline weir_task *fetch(void) {
    return weir_mbx_fetch(mbx);
}

static inline weir_task *offer(int64_t value) {
    struct counted item = counted_new(value);
    weir_task *task = weir_rdv_give(rdv, &item);
    weir_drop(&counted_type, &item, 1);
    return task;
}

static inline weir_task *take(void) {
    return weir_rdv_take(rdv);
}

/* Runs `wait` until it has to wait. @return What it gave, as decimal digits. */
static inline int64_t drain(weir_task *wait) {
    int64_t digits = 0;
    for (int64_t digit; (digit = run_number(weir_timeout(weir_ref(wait), 0))) >= 0;)
        digits = 10 * digits + digit;
    weir_unref(wait);
    return digits;
}

/* A 1 for each permit. */
static inline int64_t drain_permits(void) {
    return drain(in_turn(weir_sem_acquire(sem), number(1)));
}

#endif
