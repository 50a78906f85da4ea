/* weir_publisher. The task that serves a subscription runs the flow, a step ahead of the demand. */
#include "rs/subscription.h"

struct publisher {
    weir_rs_publisher base;
    uint32_t refs;
    weir_loop *loop;
    weir_flow *flow;
};

struct signaller {
    weir_node node;
    weir_reader reader;
    weir_pace pace;
};

static bool can_go_on(const struct signaller *self, const struct subscription *subscription) {
    const weir_reader *reader = &self->reader;
    return !subscription_must_stop(subscription) &&
           (reader->held.count ? subscription_has_demand(subscription)
                               : reader->input.state == WEIR_MORE);
}

static void go_on(struct signaller *self, struct subscription *subscription) {
    weir_queue *held = &self->reader.held;
    weir_reader_peek(&self->reader);
    weir_queue_drop(held, weir__subscription_give(subscription, held, 0, self->pace.batch));
}

/* The loop is going, and demand may never come. */
static bool is_stranded(const struct signaller *self, const struct subscription *subscription) {
    return self->node.cancelled && self->reader.held.count &&
           !subscription_has_demand(subscription);
}

static void signal_step(weir_node *node) {
    struct signaller *self = (struct signaller *)node;
    struct subscription *subscription = node->desc->ctx;
    bell_disarm(&subscription->bell);
    weir_pace_begin(&self->pace);
    while (can_go_on(self, subscription) && weir_pace_next(&self->pace, node))
        go_on(self, subscription);
    if (subscription_must_stop(subscription) || is_stranded(self, subscription)) {
        weir_abandon(&self->reader.input);
        weir_reader_clear(&self->reader);
        weir__subscription_stop(subscription);
    }
    if (node->children || self->reader.held.count) {
        weir__subscription_watch(subscription, node);
        if (subscription_must_stop(subscription) || can_go_on(self, subscription))
            schedule(node);
    } else if (!node->pins) {
        weir_end(node, weir__error_take(&self->reader.failure));
    }
}

static void signal_start(weir_node *node) {
    weir__subscription_greet(node->desc->ctx);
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

static weir_task *serve(weir_rs_publisher *self, struct subscription *subscription) {
    weir_flow *flow = desc_ref(((struct publisher *)self)->flow);
    weir_desc draft = {DRAFT(signal_kind, "weir_publisher", &weir_void_type), OVER(flow),
                       .ctx = subscription};
    return weir_task_new(&draft, sizeof draft);
}

static void subscribe(weir_rs_publisher *self, weir_rs_subscriber *subscriber) {
    weir__subscription_start(self, subscriber, ((struct publisher *)self)->loop, serve);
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
