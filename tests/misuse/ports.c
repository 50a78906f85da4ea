/* Ports, channels, push sources, pools and Reactive Streams. */
#include <stdlib.h>

#include <weir/rs_kit.h>

#include "tests/misuse/table.h"

FIXTURE(weir_dfv, a_dfv, weir_dfv_new(I64), weir_dfv_unref)
FIXTURE(weir_mbx, a_mbx, weir_mbx_new(I64), weir_mbx_unref)
FIXTURE(weir_rdv, a_rdv, weir_rdv_new(I64), weir_rdv_unref)
FIXTURE(weir_sem, a_sem, weir_sem_new(1), weir_sem_unref)
FIXTURE(weir_sem, a_full_sem, weir_sem_new(SIZE_MAX), weir_sem_unref)

MAKER(weir_dfv_unref, weir_dfv_new, TYPE)
COUNTED(weir_dfv, a_dfv())
ROW(weir_dfv_assign, NEED(a_dfv()), VALUE)
ROW(weir_dfv_deref, NEED(a_dfv()))
MAKER(weir_mbx_unref, weir_mbx_new, TYPE)
COUNTED(weir_mbx, a_mbx())
ROW(weir_mbx_post, NEED(a_mbx()), VALUE)
ROW(weir_mbx_fetch, NEED(a_mbx()))
MAKER(weir_rdv_unref, weir_rdv_new, TYPE)
COUNTED(weir_rdv, a_rdv())
ROW(weir_rdv_give, NEED(a_rdv()), VALUE)
ROW(weir_rdv_take, NEED(a_rdv()))
MAKER(weir_sem_unref, weir_sem_new, SIZE(1))
COUNTED(weir_sem, a_sem())
ROW(weir_sem_acquire, NEED(a_sem()))
ROW(weir_sem_release, NEED(OR(a_full_sem(), HARMLESS, a_sem())))
ROW(weir_holding, NEED(a_sem()), TASK)

FIXTURE(weir_channel, a_channel, weir_channel_new(I64, 1), weir_channel_unref)

static weir_channel *a_closed_channel(void) {
    weir_channel *channel = a_channel();
    weir_channel_close(channel);
    return channel;
}

static weir_channel *a_full_channel(void) {
    weir_channel *channel = a_channel();
    return weir_channel_try_send(channel, &one) == 0 ? channel : NULL;
}

/* One that has the call wait only on a loop, where it must not. */
static weir_channel *a_channel_for_one_call(bool receives) {
    return !weir_loop_current() == receives ? a_full_channel() : a_channel();
}

#define CHANNEL_AS(open) NEED(OR(a_closed_channel(), WEIR_ECLOSED, open))
#define CHANNEL CHANNEL_AS(a_channel())

MAKER(weir_channel_unref, weir_channel_new, TYPE, COUNT(1))
COUNTED(weir_channel, a_channel())
QUIET(weir_channel_close, CHANNEL)
QUIET(weir_channel_fail, CHANNEL, OR(0, HARMLESS, OR(1, HARMLESS, -EIO)))
ROW(weir_channel_send, CHANNEL, VALUE)
ROW(weir_channel_receive, CHANNEL)
ROW(weir_channel_try_send, OR(a_full_channel(), WEIR_EFULL, CHANNEL), VALUE)
ROW(weir_channel_try_receive, CHANNEL_AS(a_full_channel()), MAY(OUT))
ROW_AT(outside_loops, weir_channel_send_blocking, CHANNEL_AS(a_channel_for_one_call(false)), VALUE)
ROW_AT(outside_loops, weir_channel_receive_blocking, CHANNEL_AS(a_channel_for_one_call(true)),
       MAY(OUT))
ROW(weir_from_channel, NEED(OR(a_closed_channel(), HARMLESS, a_channel())))
ROW(weir_into_channel, NUMBERS, CHANNEL)

static int subscribe(void *ctx, weir_inlet *inlet, void **subscription) {
    return weir_push(inlet, &one);
}

ROW(weir_observe, TYPE,
    NEED((&(weir_observer){
        .subscribe = NEED(subscribe),
        .capacity = SIZE(1),
        .overflow = OR(99, WEIR_EINVAL, OR(WEIR_OVERFLOW_PAUSE, WEIR_EINVAL, 0))})),
    NULL)
ROW_AT(in_observer, weir_push, NEED(here.inlet), VALUE)
QUIET_AT(in_observer, weir_push_end, MAY(here.inlet), OR(1, HARMLESS, 0))
COUNTED_AT(in_observer, weir_inlet_ref, weir_inlet_unref, here.inlet)

static void close_pool(weir_pool *pool) {
    weir_run(weir_pool_close(pool), NULL);
    weir_pool_unref(pool);
}

FIXTURE(weir_pool, a_pool, weir_pool_new(a_resource(), &(weir_pool_options){.size = 1}, NULL),
        close_pool)

static weir_pool *a_closed_pool(void) {
    weir_pool *pool = a_pool();
    close_pool(weir_pool_ref(pool));
    return pool;
}

static weir_lease *borrow(void) {
    weir_lease *lease = NULL;
    weir_run(weir_pool_lease(a_pool()), &lease);
    return lease;
}

FIXTURE(weir_lease, a_lease, borrow(), weir_lease_unref)

static int leased_job(weir_job *job, void *ctx, weir_lease *lease, void *out) {
    return give_one(ctx, out);
}

static weir_task *leased_task(void *ctx, weir_lease *lease, const void *item) {
    return a_task();
}

static int leased_map(weir_job *job, void *ctx, weir_lease *lease, const void *item, void *out) {
    return same(ctx, item, out);
}

#define POOL NEED(OR(a_closed_pool(), WEIR_ECLOSED, a_pool()))
#define POOL_OPTIONS                                                                               \
    NEED((&(weir_pool_options){.size = COUNT(1), .max_idle = TIME, .max_lifetime = TIME}))

MAKER(close_pool, weir_pool_new, RESOURCE, POOL_OPTIONS, NULL)
COUNTED(weir_pool, a_pool())
ROW(weir_pool_close, NEED(OR(a_closed_pool(), HARMLESS, a_pool())))
ROW(weir_pooled, RESOURCE, POOL_OPTIONS, NULL)
ROW(weir_pool_lease, POOL)
DEFINE_ROW(in_fiber, weir_pool_borrow, weir_lease *lease = NULL;
           gave_code(weir_pool_borrow(NEED(here.p), NEED(a_pool()), NEED(&lease)));
           weir_lease_unref(lease))
QUIET(weir_lease_value, MAY(a_lease()))
QUIET(weir_lease_discard, MAY(a_lease()))
COUNTED_AT(anywhere, weir_lease_ref, weir_lease_unref, a_lease())
ROW(weir_pool_resource, POOL)
ROW(weir_pool_via, POOL, EXECUTOR, TYPE, NEED(leased_job), NULL)
ROW(weir_pool_map, FLOW, POOL, SAME_TYPE, NEED(leased_task), NULL)
ROW(weir_pool_map_via, FLOW, POOL, EXECUTOR, NULL, TYPE, NEED(leased_map), NULL)
QUIET(weir_pool_statistics, POOL)

static void unref_publisher(weir_rs_publisher *publisher) {
    publisher->ops->unref(publisher);
}

static void unref_processor(weir_rs_processor *processor) {
    unref_publisher(&processor->publisher);
}

FIXTURE(weir_rs_publisher, a_publisher, weir_publisher(weir_worker(0), a_flow()), unref_publisher)
FIXTURE(FILE, a_file, fopen("/dev/null", "we"), fclose)
FIXTURE(FILE, a_read_only_file, fopen("/dev/null", "re"), fclose)

MAKER(unref_publisher, weir_publisher, LOOP, FLOW)
ROW(weir_subscribe, NEED(a_publisher()), OR(&weir_int_type, WEIR_ETYPE, TYPE),
    MAY(&(weir_subscribe_options){SIZE(1)}))
MAKER(unref_processor, weir_processor, LOOP, TYPE,
      MAY((&(weir_processor_options){.input.capacity = SIZE(1), .subscribers = SIZE(1)})), NULL,
      NULL)

static weir_rs_publisher *publisher_of(void *ctx, int64_t count) {
    return weir_publisher(weir_worker(0), weir_range(0, count));
}

static weir_rs_report report;

static const weir_rs_report *a_report(void) {
    weir_rs_verify(NULL, NULL, &report);
    return &report;
}

/* The rule is one that needs a subscriber, so no process starts. */
ROW_AT(outside_loops, weir_rs_verify,
       NEED((&(weir_rs_kit){NEED(publisher_of), .only = OR("9.9", WEIR_EINVAL, "2.1")})), NULL,
       NEED(&report))
ROW(weir_rs_report_write, NEED(OR(&(weir_rs_report){0}, HARMLESS, a_report())),
    NEED(OR(a_read_only_file(), REFUSED, a_file())))
