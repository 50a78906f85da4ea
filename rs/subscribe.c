/*
 * weir_subscribe. The subscriber is a counted channel, so a signal that comes after the run has ended
 * finds it closed, and one that breaks a rule can do no more than fail it. Only the flow's node calls
 * the publisher, one call at a time (2.7), and never from inside a signal (2.3); but a cancel does not
 * wait for a request that is blocked on an executor (3.5).
 *
 * Signals run on the publisher's thread, whose current error they leave as it was.
 *
 * order: `requested` is released after items are claimed, so a signal that acquires it finds their
 *        room. The flags carry no data, and reach the node as bell.h says; errors go by the channel's
 *        lock. Signals are ordered among themselves by the publisher (1.3), so `greeted` and
 *        `received` are atomic only in case it breaks that rule.
 */
#include "rs/subscribe.h"

#include "rs/channel.h"
#include "rs/flow.h"

enum {
    SUBSCRIBED = 1
};

struct subscribe_flow {
    weir_desc desc;
    weir_rs_publisher *publisher;
    struct subscriber *given; /* in place of a publisher */
    weir_subscribe_options options;
};

struct subscriber {
    weir_rs_subscriber base;
    uint32_t refs;
    weir_channel *channel;
    struct bell bell;
    weir__lock lock;                    /* for the next two */
    weir_rs_subscription *subscription; /* until the run lets go */
    bool greeted, dismissed;
    bool terminated; /* by the publisher, which then needs no cancel (2.4) */
    bool broke_rule;
    bool claimed; /* by a run, if it was made without one */
    uint64_t requested;
    CACHE_GAP(before_received);
    uint64_t received;
};

struct listener {
    struct stage stage;
    struct subscriber *subscriber;
    weir_waiter subscribing, call; /* on the executor */
    weir_rs_subscription *calling;
    size_t owed, requesting; /* demand that has yet to be sent, and that is being */
};

static void subscriber_ref(weir_rs_subscriber *self) {
    count_up(&((struct subscriber *)self)->refs);
}

static void subscriber_unref(weir_rs_subscriber *self) {
    struct subscriber *subscriber = (struct subscriber *)self;
    if (!count_down(&subscriber->refs))
        return;
    weir_channel_unref(subscriber->channel);
    weir__free(subscriber, sizeof *subscriber);
}

/* With a reference; NULL if there is none. If `for_good`, there will be none again. */
static weir_rs_subscription *subscription_of(struct subscriber *subscriber, bool for_good) {
    take_lock(&subscriber->lock);
    weir_rs_subscription *subscription = subscriber->subscription;
    subscriber->dismissed |= for_good;
    if (for_good)
        subscriber->subscription = NULL;
    else if (subscription)
        subscription->ops->ref(subscription); /* or a signal might dismiss and free it first */
    drop_lock(&subscriber->lock);
    return subscription;
}

static void dismiss(struct subscriber *subscriber) {
    weir_rs_subscription *subscription = subscription_of(subscriber, true);
    if (!subscription)
        return;
    if (!load_relaxed(&subscriber->terminated))
        subscription->ops->cancel(subscription);
    subscription->ops->unref(subscription);
}

static ALWAYS_INLINE void restore_error(weir_error *callers) {
    if (unlikely(weir__this.error))
        weir_error_unref(weir__this.error);
    weir__this.error = callers;
}

/* Both consume `error`. */
static void fail_channel(struct subscriber *subscriber, weir_error *error) {
    weir_error *callers = weir__error_take(&weir__this.error);
    weir_channel_fail(subscriber->channel, weir_throw(error));
    restore_error(callers);
}

static void fail_from_afar(struct subscriber *subscriber, weir_error *error) {
    fail_channel(subscriber, error);
    store_relaxed(&subscriber->broke_rule, true);
    full_fence();
    bell_ring(&subscriber->bell, SUBSCRIBED);
}

/* Whether the rule was kept. */
static bool insist(struct subscriber *subscriber, bool kept, const char *rule) {
    if (unlikely(!kept))
        fail_from_afar(
            subscriber,
            weir__error(WEIR_EPROTOCOL, "weir_subscribe: the publisher broke rule %s", rule));
    return kept;
}

static bool insist_on_greeting(struct subscriber *subscriber) {
    return insist(subscriber, load_relaxed(&subscriber->greeted),
                  "1.9: on_subscribe must come first");
}

static void on_subscribe(weir_rs_subscriber *self, weir_rs_subscription *subscription) {
    struct subscriber *subscriber = (struct subscriber *)self;
    if (!insist(subscriber, subscription, "2.13: the subscription is NULL"))
        return;
    subscription->ops->ref(subscription);
    take_lock(&subscriber->lock);
    bool wanted = !subscriber->greeted && !subscriber->dismissed;
    bool is_repeat = subscription == subscriber->subscription;
    if (wanted)
        subscriber->subscription = subscription;
    store_relaxed(&subscriber->greeted, true);
    drop_lock(&subscriber->lock);
    full_fence();
    bell_ring(&subscriber->bell, SUBSCRIBED);
    if (wanted)
        return;
    if (insist(subscriber, !is_repeat, "2.12: on_subscribe was called twice"))
        subscription->ops->cancel(subscription);
    subscription->ops->unref(subscription);
}

/* Whether the item was in order. */
static bool accept_item(struct subscriber *subscriber, const void *item) {
    uint64_t received = load_relaxed(&subscriber->received);
    store_relaxed(&subscriber->received, received + 1);
    if (!insist_on_greeting(subscriber) ||
        !insist(subscriber, received < load_acquire(&subscriber->requested),
                "1.1: more items than were requested") ||
        !insist(subscriber, item || !subscriber->channel->item_size, "2.13: an item is NULL"))
        return false;
    int result = weir__channel_offer(subscriber->channel, item);
    if (likely(result == 0) || result == WEIR_ECLOSED)
        return true;
    if (insist(subscriber, result != WEIR_EFULL, "1.3: signals overlapped"))
        fail_from_afar(subscriber, weir_catch(result));
    return false;
}

/* A publisher that runs away inside `request` would never let the node have its turn to cancel. */
static void on_next(weir_rs_subscriber *self, const void *item) {
    weir_error *callers = weir__error_take(&weir__this.error);
    if (unlikely(!accept_item((struct subscriber *)self, item)))
        dismiss((struct subscriber *)self);
    restore_error(callers);
}

/* The node then lets the subscription go, without waiting for what is held to be taken. */
static void terminate(struct subscriber *subscriber) {
    store_relaxed(&subscriber->terminated, true);
    full_fence();
    bell_ring(&subscriber->bell, SUBSCRIBED);
}

static void on_complete(weir_rs_subscriber *self) {
    struct subscriber *subscriber = (struct subscriber *)self;
    if (!insist_on_greeting(subscriber))
        return;
    terminate(subscriber);
    weir_channel_close(subscriber->channel);
}

static void on_error(weir_rs_subscriber *self, int code, const char *message) {
    struct subscriber *subscriber = (struct subscriber *)self;
    if (!insist_on_greeting(subscriber) ||
        !insist(subscriber, code < 0, "2.13: an error has no negative code"))
        return;
    terminate(subscriber);
    fail_channel(subscriber, weir__error(code, "%s", message ? message : weir_strerror(code)));
}

static const weir_rs_subscriber_ops subscriber_ops = {
    subscriber_ref, subscriber_unref, on_subscribe, on_next, on_error, on_complete};

weir_rs_subscriber *weir__subscriber_new(const weir_type *type, size_t capacity) {
    weir_channel *channel = weir_channel_new(type, capacity);
    struct subscriber *subscriber = channel ? weir__new(sizeof *subscriber) : NULL;
    if (!subscriber) {
        weir_channel_unref(channel);
        return NULL;
    }
    *subscriber = (struct subscriber){{&subscriber_ops}, 1, .channel = channel};
    return &subscriber->base;
}

void weir__subscriber_dismiss(weir_rs_subscriber *subscriber) {
    weir_channel_close(((struct subscriber *)subscriber)->channel);
    dismiss((struct subscriber *)subscriber);
}

static int call_subscribe(weir_job *job, void *ctx, void *out) {
    struct listener *self = ctx;
    weir_rs_publisher *publisher = DESC_OF(&self->stage.node, struct subscribe_flow)->publisher;
    (void)job;
    (void)out;
    publisher->ops->subscribe(publisher, &self->subscriber->base);
    return 0;
}

static int call_request(weir_job *job, void *ctx, void *out) {
    struct listener *self = ctx;
    (void)job;
    (void)out;
    self->calling->ops->request(self->calling, (int64_t)self->requesting);
    return 0;
}

static void on_call_end(weir_waiter *call) {
    struct listener *self = (struct listener *)call->link.owner;
    if (call == &self->call)
        self->calling->ops->unref(self->calling);
    if (call->error)
        fail_from_afar(self->subscriber, weir__error_take(&call->error));
}

static void begin_call(struct listener *self, weir_waiter *call, weir_via_fn *body) {
    weir_node *node = &self->stage.node;
    weir_executor *executor = DESC_OF(node, struct subscribe_flow)->options.executor;
    *call = (weir_waiter){.link = {.owner = node, .shielded = true}, .on_end = on_call_end};
    if (!executor)
        body(NULL, self, NULL);
    if (!executor || weir_begin_made(node, call, weir_via(executor, &weir_void_type, body, self),
                                     &weir_void_type, self))
        on_call_end(call);
}

/* The publisher hears of a cancel before its jobs do. One that has ended is left to return in peace. */
static void hang_up(struct listener *self) {
    dismiss(self->subscriber);
    if (load_relaxed(&self->subscriber->terminated))
        return;
    weir_node_cancel(self->subscribing.link.child);
    weir_node_cancel(self->call.link.child);
}

static bool owes_enough(const struct listener *self) {
    return 2 * self->owed >= self->subscriber->channel->capacity;
}

static void listen_step(weir_node *node) {
    struct listener *self = (struct listener *)node;
    struct subscriber *subscriber = self->subscriber;
    if (!subscriber)
        return;
    bell_arm(&subscriber->bell, node, SUBSCRIBED);
    full_fence();
    if (node->cancelled || load_relaxed(&subscriber->broke_rule) ||
        load_relaxed(&subscriber->terminated))
        hang_up(self);
    if (self->call.link.child || !owes_enough(self) ||
        !(self->calling = subscription_of(subscriber, false)))
        return;
    self->requesting = self->owed;
    self->owed = 0;
    store_release(&subscriber->requested, subscriber->requested + self->requesting);
    begin_call(self, &self->call, call_request);
}

/* With a reference; NULL, with the current error set, on failure. */
static struct subscriber *subscriber_for_run(const struct subscribe_flow *flow) {
    if (!flow->given)
        return (struct subscriber *)weir__subscriber_new(flow->desc.type, flow->options.capacity);
    if (exchange(&flow->given->claimed, true)) {
        weir_fail(WEIR_EINVAL, "%s: its input can be run only once", flow->desc.name);
        return NULL;
    }
    subscriber_ref(&flow->given->base);
    return flow->given;
}

static void listen_start(weir_node *node) {
    struct listener *self = (struct listener *)node;
    const struct subscribe_flow *flow = DESC_OF(node, struct subscribe_flow);
    if (!(self->subscriber = subscriber_for_run(flow))) {
        weir_node_fail(node, weir__error_take(&weir__this.error));
        return;
    }
    self->owed = flow->options.capacity;
    self->stage.input = (weir_input){
        .link.shielded = true, .on_next = weir_pass_items, .on_ready = weir_pass_ready};
    weir_open_made(node, &self->stage.input, weir_from_channel(self->subscriber->channel),
                   flow->desc.type);
    if (flow->publisher)
        begin_call(self, &self->subscribing, call_subscribe);
    schedule(node);
}

static weir_state listen_state(const weir_node *node) {
    return weir_state_of(&((const struct stage *)node)->input);
}

static weir_state listen_pull(weir_node *node) {
    struct listener *self = (struct listener *)node;
    size_t demand = node->demand;
    weir_request(&self->stage.input, demand);
    self->owed += demand - node->demand;
    if (owes_enough(self))
        schedule(node);
    return listen_state(node);
}

static void listen_cancel(weir_node *node) {
    struct subscriber *subscriber = ((struct listener *)node)->subscriber;
    if (subscriber)
        fail_channel(subscriber, CANCELLED);
    schedule(node);
}

static void listen_close(weir_node *node) {
    struct listener *self = (struct listener *)node;
    if (!self->subscriber)
        return;
    bell_disarm(&self->subscriber->bell);
    weir_channel_close(self->subscriber->channel);
    weir_abandon(&self->stage.input);
    hang_up(self);
}

static void listen_destroy(weir_node *node) {
    struct subscriber *subscriber = ((struct listener *)node)->subscriber;
    if (!subscriber)
        return;
    weir__channel_drop_items(subscriber->channel);
    subscriber_unref(&subscriber->base);
}

static void subscribe_release(weir_desc *desc) {
    struct subscribe_flow *flow = (struct subscribe_flow *)desc;
    if (flow->publisher)
        flow->publisher->ops->unref(flow->publisher);
    if (flow->given)
        subscriber_unref(&flow->given->base);
}

static const weir_kind listen_kind = {.size = sizeof(struct listener),
                                      .start = listen_start,
                                      .step = listen_step,
                                      .cancel = listen_cancel,
                                      .destroy = listen_destroy,
                                      .release = subscribe_release,
                                      .pull = listen_pull,
                                      .state = listen_state,
                                      .close = listen_close};

weir_flow *weir_subscribe(weir_rs_publisher *publisher, const weir_type *type,
                          const weir_subscribe_options *options) {
    struct subscribe_flow draft = {
        {DRAFT(listen_kind, "weir_subscribe", type), .traits = WEIR_PURE},
        publisher,
        .options = options ? *options : (weir_subscribe_options){0}};
    if (!draft.options.capacity)
        draft.options.capacity = DEFAULT_CAPACITY;
    weir_need_unused(&draft.desc, draft.options.reserved);
    weir_need(&draft.desc, publisher, "a publisher");
    weir_need(&draft.desc, draft.options.capacity <= WEIR_MAX_CHANNEL,
              "a capacity of at most 2^28");
    if (publisher)
        publisher->ops->ref(publisher);
    if (publisher && !type_flaw(type) && publisher->item_size != type->size)
        weir_refuse(&draft.desc, WEIR_ETYPE,
                    "needs items of %zu bytes, for %s, but the publisher's have %zu", type->size,
                    type->name, publisher->item_size);
    return weir_flow_new(&draft.desc, sizeof draft);
}

weir_flow *weir__subscriber_flow(weir_rs_subscriber *subscriber, weir_executor *executor) {
    struct subscriber *given = (struct subscriber *)subscriber;
    struct subscribe_flow draft = {
        {DRAFT(listen_kind, "weir_processor", given->channel->port.take.type), .traits = WEIR_PURE},
        .given = given,
        {.capacity = given->channel->capacity, .executor = executor}};
    subscriber_ref(subscriber);
    return weir_flow_new(&draft.desc, sizeof draft);
}
