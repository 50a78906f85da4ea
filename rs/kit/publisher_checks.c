/*
 * The rules that bind a publisher and its subscriptions. Some checks only give a publisher the chance to
 * break a rule, and leave it to the probe to notice.
 */
#include <inttypes.h>

#include "rs/kit/checks.h"
#include "rs/kit/probe.h"

enum {
    FEW = 3,
    SEVERAL = 10,
    CROWD = 3
};

#define PASSIVE ((struct script){0})

static weir_rs_publisher *make(int64_t count) {
    weir_rs_publisher *publisher;
    if (count > weir__kit.max_count && count == WEIR_RS_UNBOUNDED)
        weir__trial_skip("needs a publisher with no end");
    if (count > weir__kit.max_count)
        weir__trial_skip("needs a publisher of %" PRId64 " items", count);
    CALL("the factory", publisher = weir__kit.publisher(weir__kit_ctx, count));
    INSIST(publisher, THIS_RULE, "the factory gave no publisher");
    return publisher;
}

static struct probe *join(weir_rs_publisher *publisher, int64_t count, struct script script,
                          const char *rule) {
    struct probe *probe = weir__probe_attach(publisher, count, script);
    weir__probe_await_greeting(probe, rule);
    return probe;
}

/* A subscription must go on without the caller's reference to its publisher. */
static struct probe *join_alone(weir_rs_publisher *publisher, int64_t count, struct script script) {
    struct probe *probe = join(publisher, count, script, "1.9");
    CALL("unref", publisher->ops->unref(publisher));
    return probe;
}

static struct probe *start(int64_t count, struct script script) {
    return join_alone(make(count), count, script);
}

static void request_one(struct probe *probe) {
    weir__probe_request(probe, 1);
}

static void request_all(struct probe *probe) {
    weir__probe_request(probe, WEIR_RS_UNBOUNDED);
}

static struct probe *start_with_one_item(int64_t count) {
    struct probe *probe = start(count, PASSIVE);
    request_one(probe);
    weir__probe_await_items(probe, 1, "3.8");
    return probe;
}

static void await_completion(struct probe *probe, const char *rule) {
    weir__probe_await_items(probe, probe->count, rule);
    weir__probe_await_end(probe, rule);
    INSIST(!probe->code, rule, "on_error came in place of on_complete: %s", probe->message);
}

static struct probe *completed(void) {
    struct probe *probe = start(FEW, PASSIVE);
    weir__probe_request(probe, FEW + 1);
    weir__probe_await_items(probe, FEW, "3.8");
    await_completion(probe, "1.5");
    return probe;
}

static struct probe *failed(void) {
    weir_rs_publisher *publisher;
    CALL("the factory", publisher = weir__kit.failing_publisher(weir__kit_ctx));
    INSIST(publisher, THIS_RULE, "the factory gave no failing publisher");
    struct probe *probe = join_alone(publisher, WEIR_RS_UNBOUNDED, PASSIVE);
    request_all(probe);
    weir__probe_await_end(probe, "1.4");
    INSIST(probe->code, "1.4", "on_complete came in place of on_error");
    return probe;
}

static void after_each_end(probe_fn *check) {
    check(completed());
    if (weir__kit.failing_publisher)
        check(failed());
}

/* While the kit still holds the subscription, or else the two would keep each other. */
static void await_release(struct probe *probe, const char *event) {
    INSIST(SOON(probe->holders == 0), THIS_RULE, "still held the subscriber after %s", event);
    weir__probe_let_go(probe);
}

static void keeps_to_demand(void) {
    struct probe *probe = start(SEVERAL, PASSIVE);
    weir__trial_pause();
    for (int64_t n = 1; n <= 2; n++) {
        weir__probe_request(probe, n);
        weir__probe_await_items(probe, probe->requested, "3.8");
        weir__trial_pause();
    }
}

static void ends_short_of_demand(void) {
    struct probe *probe = start(FEW, PASSIVE);
    weir__probe_request(probe, SEVERAL);
    weir__probe_await_items(probe, FEW, "3.8");
    weir__probe_await_end(probe, THIS_RULE);
}

static void linger(struct probe *probe) {
    (void)probe;
    weir__trial_pause();
}

static void request_and_linger(struct probe *probe) {
    weir__probe_request(probe, 2);
    linger(probe);
}

/* Each signal is slow, and new demand comes meanwhile: from inside it, and then from outside. */
static void signals_serially(void) {
    await_completion(start(FEW, (struct script){request_and_linger, request_and_linger}), "3.2");
    struct probe *probe = start(FEW, (struct script){.on_next = linger});
    for (int64_t total = 1; total <= FEW; total++) {
        request_one(probe);
        weir__probe_await_items(probe, total, "3.8");
    }
    request_one(probe);
    weir__probe_await_end(probe, "1.5");
}

static void signals_failure(void) {
    if (!weir__kit.failing_publisher)
        weir__trial_skip("needs a failing publisher");
    failed();
}

/* With demand for one more, since a publisher may have to look for an item to find its end. */
static void signals_completion(void) {
    for (int64_t count = 0; count <= 1; count++) {
        struct probe *probe = start(count, PASSIVE);
        weir__probe_request(probe, count + 1);
        await_completion(probe, THIS_RULE);
    }
}

static void await_release_at_end(struct probe *probe) {
    await_release(probe, probe->code ? "on_error" : "on_complete");
}

static void end_cancels(void) {
    after_each_end(await_release_at_end);
}

static void tempt(struct probe *probe) {
    request_one(probe);
    weir__probe_request(probe, -1);
    weir__trial_pause();
}

static void is_silent_after_end(void) {
    after_each_end(tempt);
}

static void *request_all_apart(void *probe) {
    request_all(probe);
    return NULL;
}

/* The request has a thread of its own, since a synchronous publisher stays in it. */
static void stop_a_flood(struct script script) {
    struct probe *probe = start(WEIR_RS_UNBOUNDED, script);
    pthread_t requester = weir__trial_spawn(request_all_apart, probe);
    weir__probe_await_items(probe, FEW, "3.8");
    if (!script.on_next)
        weir__probe_cancel(probe);
    INSIST(weir__trial_settles(&probe->items, NULL, NULL), THIS_RULE,
           "items kept coming after cancel");
    CALL("request, after cancel", pthread_join(requester, NULL));
}

static void cancel_after_few(struct probe *probe) {
    if (probe->items == FEW)
        weir__probe_cancel(probe);
}

static void stops_at_cancel_from_inside(void) {
    stop_a_flood((struct script){.on_next = cancel_after_few});
}

static void stops_at_cancel_from_outside(void) {
    stop_a_flood(PASSIVE);
}

static void greets_first(void) {
    start(0, PASSIVE);
    start(1, PASSIVE);
    if (weir__kit.failing_publisher)
        failed();
}

/* A later subscriber may be refused, or find the items gone, but it must be told. */
static void serves_one_after_another(void) {
    weir_rs_publisher *publisher = make(FEW);
    for (int i = 0; i < CROWD; i++) {
        struct probe *probe = join(publisher, FEW, PASSIVE, i ? THIS_RULE : "1.9");
        request_all(probe);
        weir__probe_await_end(probe, i ? THIS_RULE : "1.5");
    }
}

/* All request before any is awaited, since a multicast may go at the pace of the slowest. */
static void serves_many_at_once(void) {
    weir_rs_publisher *publisher = make(FEW);
    struct probe *probes[CROWD];
    for (int i = 0; i < CROWD; i++)
        probes[i] = join(publisher, FEW, PASSIVE, i ? "1.10" : "1.9");
    for (int i = 0; i < CROWD; i++)
        request_all(probes[i]);
    for (int i = 0; i < CROWD; i++)
        weir__probe_await_end(probes[i], THIS_RULE);
}

static void greets_once(void) {
    completed();
    weir__trial_pause();
}

static void passes_no_null(void) {
    after_each_end(weir__probe_let_go);
}

static void allows_request_from_signals(void) {
    weir__probe_await_items(start(FEW, (struct script){request_one, request_one}), FEW, THIS_RULE);
}

static void recurse(struct probe *probe) {
    INSIST(probe->signals.depth < MANY_ITEMS, THIS_RULE, "on_next and request recursed %d deep",
           MANY_ITEMS);
    request_one(probe);
}

static void bounds_recursion(void) {
    struct probe *probe = start(MANY_ITEMS, (struct script){request_one, recurse});
    weir__probe_await_items(probe, MANY_ITEMS, "3.2");
    weir__probe_await_end(probe, "1.5");
}

/* It has items left, so a request that waits for the end, or for more demand, hangs. */
static void request_returns_promptly(void) {
    request_one(start_with_one_item(SEVERAL));
}

static void *cancel_apart(void *probe) {
    weir__probe_cancel(probe);
    return NULL;
}

static void cancel_is_thread_safe(void) {
    struct probe *probe = start(SEVERAL, (struct script){.on_next = linger});
    pthread_t cancellers[CROWD];
    weir__trial_spawn(request_all_apart, probe);
    weir__probe_await_items(probe, 1, "3.8");
    for (int i = 0; i < CROWD; i++)
        cancellers[i] = weir__trial_spawn(cancel_apart, probe);
    for (int i = 0; i < CROWD; i++)
        CALL("cancel", pthread_join(cancellers[i], NULL));
    weir__trial_pause();
}

static void ignores_request_after_cancel(void) {
    struct probe *probe = start_with_one_item(SEVERAL);
    weir__probe_cancel(probe);
    tempt(probe);
    INSIST(probe->items == 1, THIS_RULE, "a request after cancel brought an item");
    INSIST(probe->code != -EINVAL, THIS_RULE, "a request for -1 after cancel brought on_error");
}

/* One last signal may answer the first cancel, however late; the probe notices a second. */
static void ignores_cancel_after_cancel(void) {
    struct probe *probe = start_with_one_item(SEVERAL);
    for (int i = 0; i < FEW; i++)
        weir__probe_cancel(probe);
    weir__trial_pause();
    weir__probe_cancel(probe);
}

static void request_in_parts(struct probe *probe) {
    for (int64_t n = 1; n <= 3; n++)
        weir__probe_request(probe, n);
}

static void request_in_parts_once_more(struct probe *probe) {
    if (probe->items == 1)
        request_in_parts(probe);
}

/* From inside signals too, where even a synchronous publisher has to keep count. */
static void adds_up_demand(void) {
    struct probe *probe = start(SEVERAL, PASSIVE);
    request_in_parts(probe);
    weir__probe_await_items(probe, 1 + 2 + 3, THIS_RULE);
    probe = start(SEVERAL, (struct script){request_in_parts, request_in_parts_once_more});
    weir__probe_await_items(probe, SEVERAL, THIS_RULE);
}

static void refuses_demand_below_one(void) {
    static const int64_t bad[] = {0, -1, INT64_MIN};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        struct probe *probe = start(SEVERAL, PASSIVE);
        weir__probe_request(probe, bad[i]);
        INSIST(SOON(probe->ended) && probe->code, THIS_RULE,
               "a request for %" PRId64 " brought no on_error", bad[i]);
        INSIST(probe->code == -EINVAL, THIS_RULE,
               "a request for %" PRId64 " brought the code %d, not -EINVAL", bad[i], probe->code);
    }
}

/* The publisher is kept, so that its own end cannot be what lets go. */
static void cancel_releases_subscriber(void) {
    struct probe *probe = join(make(SEVERAL), SEVERAL, PASSIVE, "1.9");
    request_one(probe);
    weir__probe_await_items(probe, 1, "3.8");
    weir__probe_cancel(probe);
    await_release(probe, "cancel");
    await_release(join(make(SEVERAL), SEVERAL, (struct script){weir__probe_cancel, NULL}, "1.9"),
                  "a cancel from inside on_subscribe");
}

static void serves_or_refuses_after_cancel(void) {
    weir_rs_publisher *publisher = make(FEW);
    weir__probe_cancel(join(publisher, FEW, PASSIVE, "1.9"));
    struct probe *probe = join(publisher, FEW, PASSIVE, THIS_RULE);
    request_all(probe);
    weir__probe_await_end(probe, THIS_RULE);
}

/* Make a call in each state of a subscription: outside and inside signals, and after the end. */
static void call_in_each_state(probe_fn *call) {
    call(start(FEW, PASSIVE));
    start(FEW, (struct script){call, NULL});
    struct probe *probe = start(FEW, (struct script){request_one, call});
    weir__probe_await_items(probe, 1, "3.2");
    after_each_end(call);
    weir__trial_pause();
}

static void cancel_returns_normally(void) {
    call_in_each_state(weir__probe_cancel);
}

static void request_well_and_badly(struct probe *probe) {
    request_one(probe);
    weir__probe_request(probe, 0);
}

static void request_returns_normally(void) {
    call_in_each_state(request_well_and_badly);
}

static void request_past_32_bits(struct probe *probe) {
    weir__probe_request(probe, INT64_C(1) << 32);
}

/* In all, 2^64: it is 0 if the sum wraps, with or without a sign. */
static void request_past_64_bits(struct probe *probe) {
    request_all(probe);
    request_all(probe);
    weir__probe_request(probe, 2);
}

static void request_many_times(struct probe *probe) {
    for (int i = 0; i < MANY_ITEMS; i++)
        request_one(probe);
}

static void supports_vast_demand(void) {
    static probe_fn *const ways[] = {request_all, request_past_32_bits, request_past_64_bits,
                                     request_many_times};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        await_completion(start(FEW, (struct script){ways[i], NULL}), THIS_RULE);
}

const struct check weir__publisher_checks[] = {
    {"1.1", keeps_to_demand},
    {"1.2", ends_short_of_demand},
    {"1.3", signals_serially},
    {"1.4", signals_failure},
    {"1.5", signals_completion},
    {"1.6", end_cancels},
    {"1.7", is_silent_after_end},
    {"1.8", stops_at_cancel_from_inside},
    {"1.9", greets_first},
    {"1.10", serves_one_after_another},
    {"1.11", serves_many_at_once},
    {"2.12", greets_once},
    {"2.13", passes_no_null},
    {"3.2", allows_request_from_signals},
    {"3.3", bounds_recursion},
    {"3.4", request_returns_promptly},
    {"3.5", cancel_is_thread_safe},
    {"3.6", ignores_request_after_cancel},
    {"3.7", ignores_cancel_after_cancel},
    {"3.8", adds_up_demand},
    {"3.9", refuses_demand_below_one},
    {"3.12", stops_at_cancel_from_outside},
    {"3.13", cancel_releases_subscriber},
    {"3.14", serves_or_refuses_after_cancel},
    {"3.15", cancel_returns_normally},
    {"3.16", request_returns_normally},
    {"3.17", supports_vast_demand},
    {0},
};
