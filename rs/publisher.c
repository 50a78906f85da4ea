/*
 * weir_publisher. Each subscription is a task on the loop, and only that signals. `request` and
 * `cancel` set a number and ring its bell, so they never recurse into `on_next` (3.3), and do nothing
 * once the task has ended (3.6, 3.7).
 */
#include <weir/bridge.h>

#include "rs/flow.h"

struct publisher {
    weir_rs_publisher base;
    uint32_t refs;
    weir_loop *loop;
    weir_flow *flow;
};

struct subscription {
    weir_rs_subscription base;
    uint32_t refs;
    int64_t requested; /* in all, saturating */
    bool cancelled, misused;
    struct bell bell;
    /* The task's own: */
    weir_rs_subscriber *subscriber; /* NULL after the last signal or a cancel */
    bool greeted;
};

struct signaller {
    weir_node node;
    weir_reader reader;
    weir_pace pace;
    int64_t sent;
};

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

static void greet(struct subscription *subscription) {
    subscription->greeted = true;
    subscription->subscriber->ops->on_subscribe(subscription->subscriber, &subscription->base);
}

/* Give the last signal, unless that has been done or the subscriber has cancelled. */
static void part(struct subscription *subscription, const weir_error *error) {
    weir_rs_subscriber *subscriber = subscription->subscriber;
    if (subscriber && !subscription->greeted)
        greet(subscription);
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

static bool must_stop(const struct subscription *subscription) {
    return subscription->subscriber &&
           (load_relaxed(&subscription->cancelled) || load_relaxed(&subscription->misused));
}

static bool has_demand(const struct signaller *self, const struct subscription *subscription) {
    return self->sent < load_acquire(&subscription->requested);
}

static bool can_go_on(const struct signaller *self, const struct subscription *subscription) {
    const weir_reader *reader = &self->reader;
    return !must_stop(subscription) &&
           (reader->held.count ? has_demand(self, subscription) : reader->input.state == WEIR_MORE);
}

static void go_on(struct signaller *self, struct subscription *subscription) {
    weir_queue *held = &self->reader.held;
    weir_rs_subscriber *subscriber = subscription->subscriber;
    size_t given = 0;
    weir_reader_peek(&self->reader);
    for (; given < min_size(held->count, self->pace.batch) && !must_stop(subscription) &&
           has_demand(self, subscription);
         self->sent++)
        subscriber->ops->on_next(subscriber, weir_queue_at(held, given++));
    weir_queue_drop(held, given);
}

static void stop(struct signaller *self, struct subscription *subscription, weir_error *error) {
    weir_abandon(&self->reader.input);
    weir_reader_clear(&self->reader);
    part(subscription, error);
    weir_error_unref(error);
}

static void signal_step(weir_node *node) {
    struct signaller *self = (struct signaller *)node;
    struct subscription *subscription = node->desc->ctx;
    bell_disarm(&subscription->bell);
    weir_pace_begin(&self->pace);
    while (can_go_on(self, subscription) && weir_pace_next(&self->pace, node))
        go_on(self, subscription);
    if (must_stop(subscription))
        stop(self, subscription,
             load_relaxed(&subscription->cancelled)
                 ? NULL
                 : weir__error(WEIR_EINVAL, "rule 3.9: a request must be for at least 1 item"));
    else if (node->cancelled && self->reader.held.count && !has_demand(self, subscription))
        stop(self, subscription, CANCELLED); /* the loop is going, and demand may never come */
    if (node->children || self->reader.held.count) {
        bell_arm(&subscription->bell, node, ANY_CHANGE);
        full_fence();
        if (must_stop(subscription) || can_go_on(self, subscription))
            schedule(node);
    } else if (!node->pins) {
        weir_end(node, weir__error_take(&self->reader.failure));
    }
}

static void signal_start(weir_node *node) {
    greet(node->desc->ctx);
    weir_reader_open(node, &((struct signaller *)node)->reader, weir_flow_input(node->desc, 0));
    schedule(node);
}

static void signal_destroy(weir_node *node) {
    weir_reader_clear(&((struct signaller *)node)->reader);
}

static const weir_kind signal_kind = {.size = sizeof(struct signaller),
                                      .start = signal_start,
                                      .step = signal_step,
                                      .cancel = weir_schedule,
                                      .destroy = signal_destroy};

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

static void subscribe(weir_rs_publisher *self, weir_rs_subscriber *subscriber) {
    struct publisher *publisher = (struct publisher *)self;
    struct subscription *subscription = subscriber ? weir__new(sizeof *subscription) : NULL;
    if (!subscription) {
        if (subscriber)
            refuse_for_memory(subscriber);
        return;
    }
    *subscription = (struct subscription){{&subscription_ops}, 1, .subscriber = subscriber};
    subscriber->ops->ref(subscriber);
    weir_flow *flow = desc_ref(publisher->flow);
    weir_desc draft = {DRAFT(signal_kind, "weir_publisher", &weir_void_type), OVER(flow),
                       .ctx = subscription};
    weir_error *error = weir_catch(weir_start(publisher->loop, weir_task_new(&draft, sizeof draft),
                                              on_end, subscription, NULL));
    if (error)
        on_end(subscription, error, NULL);
    weir_error_unref(error);
}

static void publisher_ref(weir_rs_publisher *self) {
    count_up(&((struct publisher *)self)->refs);
}

static void publisher_unref(weir_rs_publisher *self) {
    struct publisher *publisher = (struct publisher *)self;
    if (!count_down(&publisher->refs))
        return;
    desc_unref(publisher->flow);
    weir__free(publisher, sizeof *publisher);
}

weir_rs_publisher *weir_publisher(weir_loop *loop, weir_flow *flow) {
    static const weir_rs_publisher_ops ops = {publisher_ref, publisher_unref, subscribe};
    if (!loop || !flow)
        flow = (weir_flow *)weir__desc_spoil(
            (weir_desc *)flow, weir__error(WEIR_EINVAL, "weir_publisher: needs a loop and a flow"));
    if (!weir__desc_or_null(&flow->desc))
        return NULL;
    struct publisher *publisher = weir__new(sizeof *publisher);
    if (!publisher) {
        desc_unref(flow);
        return NULL;
    }
    *publisher = (struct publisher){{&ops, flow->desc.type->size}, 1, loop, flow};
    return &publisher->base;
}
