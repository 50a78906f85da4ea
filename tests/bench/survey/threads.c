/* Other loops, executors, push sources and Reactive Streams. */
#include <pthread.h>

#include "survey.h"

FLOW_CASE("flow_on", plain_sum) {
    return weir_flow_on(weir_worker(0), numbers(n));
}

FLOW_CASE("flow_on/impure", plain_sum) {
    return weir_flow_on(weir_worker(0), generated(n));
}

FLOW_CASE("flow_on_bounded/of-16", plain_sum) {
    return weir_flow_on_bounded(weir_worker(0), numbers(n), 16);
}

FLOW_CASE("map_parallel", plain_triple) {
    return weir_map_parallel(numbers(n), NUMBER, triple, NULL);
}

CASE("reduce_parallel", plain_sum) {
    return value_of(weir_reduce_parallel(numbers(n), NUMBER, NULL, add, add, NULL));
}

TASK_CASE("on", plain_hand_over) {
    return weir_on(weir_worker(0), constant(x));
}

static int job_of(weir_job *job, void *item, void *out) {
    return same(NULL, item, out);
}

TASK_CASE("via", plain_hand_over) {
    return weir_capture(weir_via(weir_cpu(), NUMBER, job_of, &x), sizeof x);
}

static weir_task *via_blk(void *ctx, const void *item) {
    return weir_via(weir_blk(), NUMBER, job_of, (void *)item);
}

FLOW_CASE("via/16-at-once", plain_hand_over) {
    return weir_map_async(numbers(n), 16, NUMBER, via_blk, NULL);
}

struct pusher {
    size_t n;
    weir_inlet *inlet;
    pthread_t thread;
};

static void *push_all(void *ctx) {
    struct pusher *pusher = ctx;
    for (uint64_t x = 0; x < pusher->n; x++)
        must(weir_push(pusher->inlet, &x));
    weir_push_end(pusher->inlet, 0);
    return NULL;
}

static int start_pusher(void *ctx, weir_inlet *inlet, void **subscription) {
    struct pusher *pusher = ctx;
    pusher->inlet = inlet;
    return -pthread_create(&pusher->thread, NULL, push_all, pusher);
}

static void join_pusher(void *pusher, void *subscription) {
    pthread_join(((struct pusher *)pusher)->thread, NULL);
}

CASE("observe", plain_locked) {
    weir_observer observer = {.subscribe = start_pusher, .unsubscribe = join_pusher};
    return sum_of(weir_observe(NUMBER, &observer, &(struct pusher){.n = n}));
}

static uint64_t sum_over_bridge(weir_loop *from, weir_loop *to, size_t n) {
    weir_rs_publisher *publisher = must_have(weir_publisher(from, numbers(n)));
    uint64_t sum;
    must(weir_loop_run(to, summing(weir_subscribe(publisher, NUMBER, NULL)), &sum));
    publisher->ops->unref(publisher);
    must(weir_loop_free(to));
    return sum;
}

CASE("subscribe", plain_sum) {
    weir_loop *loop = must_have(weir_loop_new());
    return sum_over_bridge(loop, loop, n);
}

CASE("subscribe/across-threads", plain_locked) {
    return sum_over_bridge(weir_worker(0), must_have(weir_loop_new()), n);
}

/* Lives on the stack until its loop is freed, so it counts no references. */
struct adder {
    weir_rs_subscriber subscriber;
    weir_rs_subscription *subscription;
    int64_t batch, left;
    uint64_t sum;
    bool ended;
};

static void uncounted(weir_rs_subscriber *self) {
}

static void ask(struct adder *adder) {
    adder->left = adder->batch;
    adder->subscription->ops->request(adder->subscription, adder->batch);
}

static void on_subscribe(weir_rs_subscriber *self, weir_rs_subscription *subscription) {
    struct adder *adder = (struct adder *)self;
    subscription->ops->ref(subscription);
    adder->subscription = subscription;
    ask(adder);
}

static void on_next(weir_rs_subscriber *self, const void *item) {
    struct adder *adder = (struct adder *)self;
    adder->sum += number_at(item);
    if (--adder->left == 0)
        ask(adder);
}

static void on_error(weir_rs_subscriber *self, int code, const char *message) {
    must(weir_fail(code, "%s", message));
}

static void on_complete(weir_rs_subscriber *self) {
    ((struct adder *)self)->ended = true;
}

static uint64_t published(size_t n, int64_t batch) {
    static const weir_rs_subscriber_ops ops = {uncounted, uncounted, on_subscribe,
                                               on_next,   on_error,  on_complete};
    struct adder adder = {.subscriber = {&ops}, .batch = batch};
    weir_loop *loop = must_have(weir_loop_new());
    weir_rs_publisher *publisher = must_have(weir_publisher(loop, numbers(n)));
    publisher->ops->subscribe(publisher, &adder.subscriber);
    while (!adder.ended)
        must(weir_loop_step(loop));
    adder.subscription->ops->unref(adder.subscription);
    publisher->ops->unref(publisher);
    must(weir_loop_free(loop));
    return adder.sum;
}

CASE("publisher", plain_sum) {
    return published(n, WEIR_RS_UNBOUNDED);
}

CASE("publisher/one-by-one", plain_sum) {
    return published(n, 1);
}
