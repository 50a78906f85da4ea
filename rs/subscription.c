#include "rs/subscription.h"

enum {
    ANY_CHANGE = 1
};

static void subscription_ref(weir_rs_subscription *self) {
    count_up(&((struct subscription *)self)->refs);
}

static void subscription_unref(weir_rs_subscription *self) {
    if (count_down(&((struct subscription *)self)->refs))
        weir__free(self, sizeof(struct subscription));
}

static void ring(struct subscription *subscription) {
    full_fence();
    bell_ring(&subscription->bell, ANY_CHANGE);
}

static void request(weir_rs_subscription *self, int64_t n) {
    struct subscription *subscription = (struct subscription *)self;
    int64_t before = load_relaxed(&subscription->requested);
    if (n < 1)
        store_relaxed(&subscription->misused, true);
    while (n > 0 && !__atomic_compare_exchange_n(&subscription->requested, &before,
                                                 n > INT64_MAX - before ? INT64_MAX : before + n,
                                                 true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    ring(subscription);
}

static void cancel(weir_rs_subscription *self) {
    store_relaxed(&((struct subscription *)self)->cancelled, true);
    ring((struct subscription *)self);
}

static const weir_rs_subscription_ops subscription_ops = {subscription_ref, subscription_unref,
                                                          request, cancel};

void weir__subscription_greet(struct subscription *subscription) {
    subscription->greeted = true;
    subscription->subscriber->ops->on_subscribe(subscription->subscriber, &subscription->base);
}

/* Give the last signal, unless that has been done or the subscriber has cancelled. */
static void part(struct subscription *subscription, const weir_error *error) {
    weir_rs_subscriber *subscriber = subscription->subscriber;
    if (subscriber && !subscription->greeted)
        weir__subscription_greet(subscription);
    subscription->subscriber = NULL;
    if (!subscriber || load_relaxed(&subscription->cancelled))
        weir__error_discard(weir_error_ref(error));
    else if (error)
        subscriber->ops->on_error(subscriber, weir_error_code(error), weir_error_text(error));
    else
        subscriber->ops->on_complete(subscriber);
    if (subscriber)
        subscriber->ops->unref(subscriber);
}

size_t weir__subscription_give(struct subscription *subscription, const weir_queue *queue,
                               size_t from, size_t most) {
    weir_rs_subscriber *subscriber = subscription->subscriber;
    size_t given = 0, count = min_size(queue->count - from, most);
    for (; given < count && !subscription_must_stop(subscription) &&
           subscription_has_demand(subscription);
         subscription->sent++)
        subscriber->ops->on_next(subscriber, weir_queue_at(queue, from + given++));
    return given;
}

void weir__subscription_stop(struct subscription *subscription) {
    weir_error *error = NULL;
    if (!load_relaxed(&subscription->cancelled))
        error = load_relaxed(&subscription->misused)
                    ? weir__error(WEIR_EINVAL, "rule 3.9: a request must be for at least 1 item")
                    : CANCELLED;
    part(subscription, error);
    weir_error_unref(error);
}

void weir__subscription_watch(struct subscription *subscription, weir_node *node) {
    bell_arm(&subscription->bell, node, ANY_CHANGE);
    full_fence();
}

static void on_end(void *subscription, const weir_error *error, const void *value) {
    (void)value;
    part(subscription, error);
    subscription_unref(subscription);
}

static void ignore(weir_rs_subscription *self) {
    (void)self;
}

static void ignore_request(weir_rs_subscription *self, int64_t n) {
    (void)self;
    (void)n;
}

static void refuse_for_memory(weir_rs_subscriber *subscriber) {
    static const weir_rs_subscription_ops nothing = {ignore, ignore, ignore_request, ignore};
    static weir_rs_subscription none = {&nothing};
    subscriber->ops->on_subscribe(subscriber, &none);
    subscriber->ops->on_error(subscriber, WEIR_ENOMEM, weir_strerror(WEIR_ENOMEM));
}

void weir__subscription_start(weir_rs_publisher *publisher, weir_rs_subscriber *subscriber,
                              weir_loop *loop, subscription_server *serve) {
    if (!subscriber)
        return;
    struct subscription *subscription = weir__new(sizeof *subscription);
    if (!subscription) {
        refuse_for_memory(subscriber);
        return;
    }
    *subscription = (struct subscription){{&subscription_ops}, 1, .subscriber = subscriber};
    subscriber->ops->ref(subscriber);
    weir_error *error =
        weir_catch(weir_start(loop, serve(publisher, subscription), on_end, subscription, NULL));
    if (error)
        on_end(subscription, error, NULL);
    weir_error_unref(error);
}
