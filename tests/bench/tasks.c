/* Fibers, ports, timers, executors and the pool. */
#include "tests/bench/bench.h"

#define U64 (&weir_u64_type)

enum {
    SPAWNED_AT_ONCE = 100,
    PARKED = 100000,
    BLOCKING_JOBS = 100000
};

struct rally {
    weir_rdv *there, *back;
    uint64_t trips;
};

static int serve(weir_proc *p, void *ctx, void *out) {
    const struct rally *rally = ctx;
    uint64_t ball = 0;
    for (uint64_t i = 0; i < rally->trips; i++) {
        must(weir_await(p, weir_rdv_give(rally->there, &ball), NULL));
        must(weir_await(p, weir_rdv_take(rally->back), &ball));
    }
    *(uint64_t *)out = ball;
    return 0;
}

static int answer(weir_proc *p, void *ctx, void *out) {
    const struct rally *rally = ctx;
    (void)out;
    for (uint64_t i = 0, ball; i < rally->trips; i++) {
        must(weir_await(p, weir_rdv_take(rally->there), &ball));
        ball++;
        must(weir_await(p, weir_rdv_give(rally->back, &ball), NULL));
    }
    return 0;
}

static int first_value(void *ctx, const void *const *values, size_t count, void *out) {
    (void)ctx;
    (void)count;
    *(uint64_t *)out = *(const uint64_t *)values[0];
    return 0;
}

static uint64_t play(uint64_t trips, weir_loop *other_side) {
    struct rally rally = {weir_rdv_new(U64), weir_rdv_new(U64), trips};
    weir_task *answering = weir_sp(&weir_void_type, answer, &rally);
    if (other_side)
        answering = weir_on(other_side, answering);
    uint64_t ball = value_of(
        weir_join(WEIR_TASKS(weir_sp(U64, serve, &rally), answering), U64, first_value, NULL));
    weir_rdv_unref(rally.there);
    weir_rdv_unref(rally.back);
    return ball;
}

static uint64_t pingpong(void) {
    return play((uint64_t)2 * MILLION, NULL);
}

static uint64_t pingpong2(void) {
    return play(200000, weir_worker(0));
}

static int give_number(weir_proc *p, void *number, void *out) {
    (void)p;
    *(uint64_t *)out = *(uint64_t *)number;
    return 0;
}

static int spawn_all(weir_proc *p, void *ctx, void *out) {
    uint64_t numbers[SPAWNED_AT_ONCE], total = 0, sum;
    weir_task *tasks[SPAWNED_AT_ONCE];
    (void)ctx;
    for (uint64_t next = 0; next < MILLION; total += sum) {
        for (size_t i = 0; i < SPAWNED_AT_ONCE; i++) {
            numbers[i] = next++;
            tasks[i] = weir_sp(U64, give_number, &numbers[i]);
        }
        must(weir_await(p, weir_join(tasks, SPAWNED_AT_ONCE, U64, add_values, NULL), &sum));
    }
    *(uint64_t *)out = total;
    return 0;
}

static uint64_t spawn(void) {
    return value_of(weir_sp(U64, spawn_all, NULL));
}

struct car_park {
    weir_sem *gate;
    uint64_t parked;
    double resident_before;
};

static int park(weir_proc *p, void *ctx, void *out) {
    struct car_park *car_park = ctx;
    (void)out;
    car_park->parked++;
    return weir_await(p, weir_sem_acquire(car_park->gate), NULL);
}

static int measure_parked(void *ctx, void *out) {
    const struct car_park *car_park = ctx;
    report_instead((memory_status("VmRSS:") - car_park->resident_before) / PARKED);
    *(uint64_t *)out = car_park->parked;
    return 0;
}

/* A race starts its children in order, so the last finds all the others parked. */
static uint64_t parked(void) {
    struct car_park car_park = {weir_sem_new(0), 0, memory_status("VmRSS:")};
    static weir_task *tasks[PARKED + 1];
    for (size_t i = 0; i < PARKED; i++)
        tasks[i] = weir_sp(U64, park, &car_park);
    tasks[PARKED] = weir_call(U64, measure_parked, &car_park);
    uint64_t count = value_of(weir_race(U64, tasks, PARKED + 1));
    weir_sem_unref(car_park.gate);
    return count;
}

/* A promise is always heard of through the run queue, so the waiter suspends once. */
static int promise_number(void *number, weir_promise *promise) {
    weir_resolve(promise, number);
    return 0;
}

static int time_all(weir_proc *p, void *ctx, void *out) {
    uint64_t total = 0, value;
    (void)ctx;
    for (uint64_t i = 0; i < MILLION; i++, total += value)
        must(weir_await(p, weir_timeout(weir_async(U64, promise_number, &i), weir_seconds(1)),
                        &value));
    *(uint64_t *)out = total;
    return 0;
}

static uint64_t timeout(void) {
    return value_of(weir_sp(U64, time_all, NULL));
}

static int return_number(weir_job *job, void *number, void *out) {
    (void)job;
    *(uint64_t *)out = *(uint64_t *)number;
    return 0;
}

static int block_all(weir_proc *p, void *ctx, void *out) {
    uint64_t total = 0, value;
    (void)ctx;
    for (uint64_t i = 0; i < BLOCKING_JOBS; i++, total += value)
        must(weir_await(p, weir_via(weir_blk(), U64, return_number, &i), &value));
    *(uint64_t *)out = total;
    return 0;
}

static uint64_t blk(void) {
    return value_of(weir_sp(U64, block_all, NULL));
}

enum {
    POOL_SIZE = 8,
    CROWD = 64
};

struct users {
    weir_pool *pool;
    uint64_t uses_each, total;
    bool yields;
};

static int add_uses(void *ctx, void *out) {
    (void)out;
    uint64_t **uses = ctx;
    __atomic_fetch_add(uses[0], *uses[1], __ATOMIC_RELAXED);
    return 0;
}

static weir_task *count_uses(void *total, const void *instance) {
    const uint64_t *uses[] = {total, instance};
    return weir_capture(weir_call(&weir_void_type, add_uses, (void *)uses), sizeof uses);
}

static int use_pool(weir_proc *p, void *ctx, void *out) {
    const struct users *users = ctx;
    weir_lease *lease;
    (void)out;
    for (uint64_t i = 0; i < users->uses_each; i++) {
        must(weir_pool_borrow(p, users->pool, &lease));
        ++*(uint64_t *)weir_lease_value(lease);
        if (users->yields)
            weir_yield(p);
        weir_lease_unref(lease);
    }
    return 0;
}

static uint64_t share_pool(size_t count, uint64_t uses_each) {
    struct users users = {.uses_each = uses_each, .yields = count > 1};
    weir_resource *counter =
        weir_resource_new(weir_value(U64, &(uint64_t){0}), count_uses, &users.total);
    weir_task *tasks[CROWD];
    users.pool = weir_pool_new(counter, &(weir_pool_options){.size = POOL_SIZE}, NULL);
    for (size_t i = 0; i < count; i++) {
        tasks[i] = weir_sp(&weir_void_type, use_pool, &users);
        if (i % 2)
            tasks[i] = weir_on(weir_worker(0), tasks[i]);
    }
    must(weir_run(weir_join(tasks, count, &weir_void_type, NULL, NULL), NULL));
    must(weir_run(weir_pool_close(users.pool), NULL));
    weir_pool_unref(users.pool);
    return users.total;
}

static uint64_t pool(void) {
    return share_pool(1, (uint64_t)2 * MILLION);
}

static uint64_t pool64(void) {
    return share_pool(CROWD, 10000);
}

const struct workload task_workloads[] = {
    {"pool", "weir", 2e6, pool},
    {"pool64", "weir", 64e4, pool64},
    {"pingpong", "weir", 2e6, pingpong},
    {"pingpong2", "weir", 2e5, pingpong2},
    {"spawn", "weir", 1e6, spawn},
    {"parked", "weir", PARKED, parked},
    {"timeout", "weir", 1e6, timeout},
    {"blk", "weir", BLOCKING_JOBS, blk},
    {0},
};
