#include "rs/kit/probe.h"

#include <inttypes.h>

static void probe_ref(weir_rs_subscriber *self) {
    INSIST(((struct probe *)self)->holders++ > 0, "3.13",
           "took a reference to a subscriber that it had given up");
}

static void probe_unref(weir_rs_subscriber *self) {
    INSIST(((struct probe *)self)->holders-- > 0, THIS_RULE,
           "gave up a reference to the subscriber that it did not hold");
}

static struct probe *begin_signal(weir_rs_subscriber *self, const char *signal) {
    struct probe *probe = (struct probe *)self;
    INSIST(weir__turnstile_enter(&probe->signals), "1.3",
           "%s began during a signal on another thread", signal);
    INSIST(!probe->ended, "1.7", "%s came after %s", signal,
           probe->code ? "on_error" : "on_complete");
    INSIST(probe->holders > 0, "3.13", "called %s with no reference to the subscriber", signal);
    return probe;
}

static struct probe *begin_later_signal(weir_rs_subscriber *self, const char *signal) {
    struct probe *probe = begin_signal(self, signal);
    INSIST(probe->subscription, "1.9", "%s came before on_subscribe", signal);
    return probe;
}

static void on_subscribe(weir_rs_subscriber *self, weir_rs_subscription *subscription) {
    struct probe *probe = begin_signal(self, "on_subscribe");
    INSIST(subscription, "2.13", "on_subscribe was given NULL");
    INSIST(!probe->subscription, "2.12", "on_subscribe came twice");
    CALL("ref", subscription->ops->ref(subscription));
    probe->subscription = subscription;
    if (probe->script.on_subscribe)
        probe->script.on_subscribe(probe);
    weir__turnstile_leave(&probe->signals);
    probe->greeted = true;
}

static void on_next(weir_rs_subscriber *self, const void *item) {
    struct probe *probe = begin_later_signal(self, "on_next");
    /* Demand is read first, since a check may add to it as soon as it sees the item. */
    int64_t requested = probe->requested, items = ++probe->items;
    INSIST(items <= requested, "1.1", "item %" PRId64 " came when %" PRId64 " had been requested",
           items, requested);
    INSIST(items <= probe->count, THIS_RULE, "item %" PRId64 " came from a publisher of %" PRId64,
           items, probe->count);
    INSIST(item || !probe->item_size, "2.13", "on_next was given NULL");
    if (items <= MANY_ITEMS)
        weir__trial_beat();
    if (probe->script.on_next)
        probe->script.on_next(probe);
    weir__turnstile_leave(&probe->signals);
}

static void on_error(weir_rs_subscriber *self, int code, const char *message) {
    struct probe *probe = begin_later_signal(self, "on_error");
    INSIST(code < 0, "2.13", "on_error was given the code %d, which is not negative", code);
    INSIST(message, "2.13", "on_error was given NULL");
    snprintf(probe->message, sizeof probe->message, "%s", message);
    probe->code = code;
    probe->ended = true;
    weir__turnstile_leave(&probe->signals);
}

static void on_complete(weir_rs_subscriber *self) {
    struct probe *probe = begin_later_signal(self, "on_complete");
    probe->ended = true;
    weir__turnstile_leave(&probe->signals);
}

struct probe *weir__probe_attach(weir_rs_publisher *publisher, int64_t count,
                                 struct script script) {
    static const weir_rs_subscriber_ops ops = {probe_ref, probe_unref, on_subscribe,
                                               on_next,   on_error,    on_complete};
    struct probe *probe = weir__trial_new(sizeof *probe);
    probe->base.ops = &ops;
    probe->script = script;
    probe->item_size = publisher->item_size;
    probe->count = count;
    probe->holders = 1; /* the loan */
    CALL("subscribe", publisher->ops->subscribe(publisher, &probe->base));
    probe_unref(&probe->base);
    return probe;
}

void weir__probe_request(struct probe *probe, int64_t n) {
    weir_rs_subscription *subscription = probe->subscription;
    if (n > 0)
        add_demand(&probe->requested, n);
    CALL("request", subscription->ops->request(subscription, n));
}

void weir__probe_cancel(struct probe *probe) {
    weir_rs_subscription *subscription = probe->subscription;
    CALL("cancel", subscription->ops->cancel(subscription));
}

void weir__probe_let_go(struct probe *probe) {
    weir_rs_subscription *subscription = probe->subscription;
    CALL("unref", subscription->ops->unref(subscription));
}

void weir__probe_await_greeting(struct probe *probe, const char *rule) {
    INSIST(SOON(probe->greeted), rule, "on_subscribe never came");
}

void weir__probe_await_items(struct probe *probe, int64_t total, const char *rule) {
    for (int64_t seen = 0; seen < total; seen++) {
        if (SOON(probe->ended || probe->items > seen) && probe->items > seen)
            continue;
        weir__trial_fail(rule, "%" PRId64 " of %" PRId64 " items came, and then %s%s", seen, total,
                         !probe->ended ? "nothing"
                         : probe->code ? "on_error: "
                                       : "on_complete",
                         probe->ended ? probe->message : "");
    }
}

void weir__probe_await_end(struct probe *probe, const char *rule) {
    INSIST(SOON(probe->ended), rule,
           "neither on_complete nor on_error came, after %" PRId64 " items", probe->items);
}
