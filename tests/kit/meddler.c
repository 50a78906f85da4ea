/* All but `plant` runs in the kit's child processes, which need free nothing. */
#include "tests/kit/meddler.h"

#include <stdlib.h>

#include "tests/kit/subjects.h"

#define OWNER(self, member) ((struct meddler *)((char *)(self)-offsetof(struct meddler, member)))
#define OF_SUBSCRIPTION(self) OWNER(self, subscription)
#define OF_SUBSCRIBER(self) OWNER(self, face.subscriber)

static const struct fault *planted;
_Thread_local int signal_depth;
static _Thread_local int error_code;
static _Thread_local const char *error_message;

void pass_greeting(struct meddler *m) {
    m->down->ops->on_subscribe(m->down, &m->subscription);
}

void pass_item(struct meddler *m, const void *item) {
    m->down->ops->on_next(m->down, item);
}

void pass_error(struct meddler *m) {
    m->down->ops->on_error(m->down, error_code, error_message);
}

void pass_completion(struct meddler *m) {
    m->down->ops->on_complete(m->down);
}

void pass_request(struct meddler *m, int64_t n) {
    m->up->ops->request(m->up, n);
}

void pass_cancel(struct meddler *m) {
    m->up->ops->cancel(m->up);
}

static void ref_up(weir_rs_subscription *self) {
    OF_SUBSCRIPTION(self)->up->ops->ref(OF_SUBSCRIPTION(self)->up);
}

static void unref_up(weir_rs_subscription *self) {
    OF_SUBSCRIPTION(self)->up->ops->unref(OF_SUBSCRIPTION(self)->up);
}

static void request(weir_rs_subscription *self, int64_t n) {
    OF_SUBSCRIPTION(self)->requested += n; /* an atomic sum may wrap */
    (planted->request ? planted->request : pass_request)(OF_SUBSCRIPTION(self), n);
}

static void cancel(weir_rs_subscription *self) {
    OF_SUBSCRIPTION(self)->cancels++;
    (planted->cancel ? planted->cancel : pass_cancel)(OF_SUBSCRIPTION(self));
}

static void ref_down(weir_rs_subscriber *self) {
    OF_SUBSCRIBER(self)->down->ops->ref(OF_SUBSCRIBER(self)->down);
}

static void unref_down(weir_rs_subscriber *self) {
    OF_SUBSCRIBER(self)->down->ops->unref(OF_SUBSCRIBER(self)->down);
}

static void on_subscribe(weir_rs_subscriber *self, weir_rs_subscription *subscription) {
    struct meddler *m = OF_SUBSCRIBER(self);
    m->greetings++;
    m->up = subscription;
    signal_depth++;
    (planted->on_subscribe ? planted->on_subscribe : pass_greeting)(m);
    signal_depth--;
}

static void on_next(weir_rs_subscriber *self, const void *item) {
    OF_SUBSCRIBER(self)->items++;
    signal_depth++;
    (planted->on_next ? planted->on_next : pass_item)(OF_SUBSCRIBER(self), item);
    signal_depth--;
}

static void on_error(weir_rs_subscriber *self, int code, const char *message) {
    error_code = code;
    error_message = message;
    (planted->on_error ? planted->on_error : pass_error)(OF_SUBSCRIBER(self));
}

static void on_complete(weir_rs_subscriber *self) {
    (planted->on_complete ? planted->on_complete : pass_completion)(OF_SUBSCRIBER(self));
}

static struct meddler *meddle(weir_rs_subscriber *down, weir_rs_publisher *inner);

static void keep(weir_rs_publisher *self) {
    (void)self;
}

static void subscribe(weir_rs_publisher *self, weir_rs_subscriber *subscriber) {
    struct meddler *owner = OWNER(self, face.publisher), *m = meddle(subscriber, NULL);
    m->earlier = owner->latest;
    owner->latest = m;
    owner->inner->ops->subscribe(owner->inner, &m->face.subscriber);
}

static struct meddler *meddle(weir_rs_subscriber *down, weir_rs_publisher *inner) {
    static const weir_rs_publisher_ops offers = {keep, keep, subscribe};
    static const weir_rs_subscription_ops calls = {ref_up, unref_up, request, cancel};
    static const weir_rs_subscriber_ops signals = {ref_down, unref_down, on_subscribe,
                                                   on_next,  on_error,   on_complete};
    struct meddler *m = malloc(sizeof *m);
    if (!m)
        abort();
    *m = (struct meddler){.face = {{&signals}, {&offers, sizeof(int64_t)}},
                          .subscription = {&calls},
                          .down = down,
                          .inner = inner,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    return m;
}

static weir_rs_publisher *publisher(void *ctx, int64_t count) {
    return &meddle(NULL, third_party_subjects.publisher(ctx, count))->face.publisher;
}

static weir_rs_publisher *failing_publisher(void *ctx) {
    return &meddle(NULL, third_party_subjects.failing_publisher(ctx))->face.publisher;
}

static weir_rs_subscriber *subscriber(void *ctx) {
    return &meddle(third_party_subjects.subscriber(ctx), NULL)->face.subscriber;
}

static void demand(void *ctx, weir_rs_subscriber *self) {
    third_party_subjects.demand(ctx, OF_SUBSCRIBER(self)->down);
}

static void dismiss(void *ctx, weir_rs_subscriber *self) {
    third_party_subjects.dismiss(ctx, OF_SUBSCRIBER(self)->down);
}

static int64_t processed(void *ctx, weir_rs_subscriber *self) {
    return third_party_subjects.processed(ctx, OF_SUBSCRIBER(self)->down);
}

static weir_rs_processor *processor(void *ctx) {
    weir_rs_processor *inner = weir_subjects.processor(ctx);
    return &meddle(&inner->subscriber, &inner->publisher)->face;
}

weir_rs_kit plant(const struct fault *fault) {
    weir_rs_kit kit = {.item = third_party_subjects.item,
                       .item_size = third_party_subjects.item_size,
                       .only = fault->rule};
    planted = fault;
    if (fault->side == PUBLISHER) {
        kit.publisher = publisher;
        kit.failing_publisher = failing_publisher;
    } else if (fault->side == SUBSCRIBER) {
        kit.subscriber = subscriber;
        kit.demand = demand;
        kit.dismiss = dismiss;
        kit.processed = processed;
    } else {
        kit.processor = processor;
        kit.recovers = fault->side == RECOVERING_PROCESSOR;
    }
    return kit;
}
