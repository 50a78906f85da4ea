#include "rs/kit/feed.h"

#include <string.h>

enum {
    SLOW_CALLS = 8,
    SPOILT = 0xa5
};

static void feed_ref(weir_rs_subscription *self) {
    INSIST(((struct feed *)self)->holders++ > 0, "3.1",
           "took a reference to a subscription that it had given up");
}

static void feed_unref(weir_rs_subscription *self) {
    INSIST(((struct feed *)self)->holders-- > 0, THIS_RULE,
           "gave up a reference to the subscription that it did not hold");
}

static struct feed *begin_call(weir_rs_subscription *self, const char *call) {
    struct feed *feed = (struct feed *)self;
    INSIST(feed->holders > 0, "3.1", "called %s with no reference to the subscription", call);
    if (weir__turnstile_is_mine(&feed->signals))
        INSIST(!feed->last_signal, "2.3", "called %s from inside %s", call, feed->last_signal);
    if (feed->lingers)
        INSIST(weir__turnstile_enter(&feed->slow_calls), "2.7",
               "%s began during a call on another thread", call);
    return feed;
}

static void end_call(struct feed *feed) {
    int64_t calls = ++feed->calls;
    if (!feed->lingers)
        return;
    if (calls <= SLOW_CALLS)
        weir__trial_pause();
    weir__turnstile_leave(&feed->slow_calls);
}

/* on_subscribe may still be running on another thread, and may even be waiting for this call. */
static void answer(struct feed *feed) {
    if (!WITHIN(weir__kit.patience / 2, weir__turnstile_enter(&feed->signals)))
        weir__trial_skip("on_subscribe waits for a request on another thread");
    feed->answer(feed);
    weir__turnstile_leave(&feed->signals);
    feed->answered = true;
}

static void request(weir_rs_subscription *self, int64_t n) {
    struct feed *feed = begin_call(self, "request");
    if (!feed->cancelled && n < 1) {
        feed->misused = true;
    } else if (!feed->cancelled) {
        add_demand(&feed->requested, n);
        if (feed->answer && !atomic_exchange(&feed->answering, true))
            answer(feed);
    }
    end_call(feed);
}

static void cancel(weir_rs_subscription *self) {
    struct feed *feed = begin_call(self, "cancel");
    feed->cancelled = true;
    end_call(feed);
}

struct feed *weir__feed_new(weir_rs_subscriber *subscriber) {
    static const weir_rs_subscription_ops ops = {feed_ref, feed_unref, request, cancel};
    struct feed *feed = weir__trial_new(sizeof *feed);
    feed->base.ops = &ops;
    feed->subscriber = subscriber;
    feed->item = weir__trial_new(weir__kit.item_size);
    return feed;
}

static weir_rs_subscriber *begin_signal(struct feed *feed) {
    if (!SOON(weir__turnstile_enter(&feed->signals)))
        weir__trial_fail(THIS_RULE, "hung in a signal on another thread");
    return feed->subscriber;
}

void weir__feed_greet(struct feed *feed) {
    weir_rs_subscriber *subscriber = begin_signal(feed);
    feed->holders = 1; /* the loan */
    CALL("on_subscribe", subscriber->ops->on_subscribe(subscriber, &feed->base));
    feed_unref(&feed->base);
    weir__turnstile_leave(&feed->signals);
}

/* The item is spoilt when the loan ends, so that a subscriber which kept the pointer finds out. */
void weir__feed_next(struct feed *feed) {
    weir_rs_subscriber *subscriber = begin_signal(feed);
    if (weir__kit.item_size)
        memcpy(feed->item, weir__kit.item, weir__kit.item_size);
    feed->sent++;
    CALL("on_next", subscriber->ops->on_next(subscriber, feed->item));
    memset(feed->item, SPOILT, weir__kit.item_size);
    weir__turnstile_leave(&feed->signals);
}

static void end(struct feed *feed, int code, const char *message) {
    weir_rs_subscriber *subscriber = begin_signal(feed);
    feed->last_signal = code ? "on_error" : "on_complete";
    if (code)
        CALL("on_error", subscriber->ops->on_error(subscriber, code, message));
    else
        CALL("on_complete", subscriber->ops->on_complete(subscriber));
    feed->last_signal = NULL;
    weir__turnstile_leave(&feed->signals);
}

void weir__feed_complete(struct feed *feed) {
    end(feed, 0, NULL);
}

void weir__feed_fail(struct feed *feed) {
    end(feed, FEED_FAILURE, "a failure that the kit made up");
}

void weir__feed_refuse(struct feed *feed) {
    end(feed, -EINVAL, "rule 3.9: a request must be for at least 1 item");
}
