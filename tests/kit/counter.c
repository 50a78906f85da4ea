/* Whoever finds a subscription idle gives its signals, until there are none to give. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/kit/third_party.h"

struct counter {
    weir_rs_publisher base;
    atomic_int refs;
    counter_options options;
};

struct run {
    weir_rs_subscription base;
    atomic_int refs;
    counter_options options;
    weir_rs_subscriber *subscriber;
    pthread_mutex_t lock; /* for the rest */
    int64_t sent, requested;
    bool busy; /* for good, after the end */
    bool cancelled, misused;
};

static void run_ref(weir_rs_subscription *self) {
    ((struct run *)self)->refs++;
}

static void run_unref(weir_rs_subscription *self) {
    if (--((struct run *)self)->refs == 0)
        free(self);
}

/* Takes over the lock, and drops it. */
static void end(struct run *run) {
    weir_rs_subscriber *subscriber = run->subscriber;
    bool cancelled = run->cancelled, misused = run->misused;
    pthread_mutex_unlock(&run->lock);
    if (misused)
        subscriber->ops->on_error(subscriber, -EINVAL, "a request must be positive (3.9)");
    else if (!cancelled && run->options.fails)
        subscriber->ops->on_error(subscriber, -EIO, "out of numbers");
    else if (!cancelled)
        subscriber->ops->on_complete(subscriber);
    subscriber->ops->unref(subscriber);
}

static bool is_over(const struct run *run) {
    return run->cancelled || run->misused || run->sent == run->options.count;
}

/* The caller has set `busy`, and hands over a reference. */
static void *drain(void *arg) {
    struct run *run = arg;
    pthread_mutex_lock(&run->lock);
    while (!is_over(run) && run->sent < run->requested) {
        int64_t item = run->sent++;
        pthread_mutex_unlock(&run->lock);
        run->subscriber->ops->on_next(run->subscriber, &item);
        pthread_mutex_lock(&run->lock);
    }
    if (is_over(run)) {
        end(run);
    } else {
        run->busy = false;
        pthread_mutex_unlock(&run->lock);
    }
    run_unref(&run->base);
    return NULL;
}

static void unlock_and_drain(struct run *run) {
    pthread_t thread;
    bool was_busy = run->busy;
    run->busy = true;
    pthread_mutex_unlock(&run->lock);
    if (was_busy)
        return;
    run_ref(&run->base);
    if (run->options.threaded && pthread_create(&thread, NULL, drain, run) == 0)
        pthread_detach(thread);
    else
        drain(run);
}

static void request(weir_rs_subscription *self, int64_t n) {
    struct run *run = (struct run *)self;
    pthread_mutex_lock(&run->lock);
    if (n < 1)
        run->misused |= !run->cancelled;
    else
        run->requested = n > INT64_MAX - run->requested ? INT64_MAX : run->requested + n;
    unlock_and_drain(run);
}

static void cancel(weir_rs_subscription *self) {
    struct run *run = (struct run *)self;
    pthread_mutex_lock(&run->lock);
    run->cancelled = true;
    unlock_and_drain(run);
}

static void subscribe(weir_rs_publisher *self, weir_rs_subscriber *subscriber) {
    static const weir_rs_subscription_ops ops = {run_ref, run_unref, request, cancel};
    struct run *run = malloc(sizeof *run);
    if (!run)
        abort();
    *run = (struct run){.base = {&ops},
                        .refs = 1,
                        .options = ((struct counter *)self)->options,
                        .subscriber = subscriber,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .busy = true};
    subscriber->ops->ref(subscriber);
    subscriber->ops->on_subscribe(subscriber, &run->base);
    drain(run);
}

static void counter_ref(weir_rs_publisher *self) {
    ((struct counter *)self)->refs++;
}

static void counter_unref(weir_rs_publisher *self) {
    if (--((struct counter *)self)->refs == 0)
        free(self);
}

weir_rs_publisher *counter_new(counter_options options) {
    static const weir_rs_publisher_ops ops = {counter_ref, counter_unref, subscribe};
    struct counter *counter = malloc(sizeof *counter);
    if (!counter)
        return NULL;
    *counter = (struct counter){{&ops, sizeof(int64_t)}, 1, options};
    return &counter->base;
}
