/* Operators that run several flows, each beside its model. */
#include "tests/property/plan.h"

static weir_flow *second(struct site at) {
    return plan_build(at.plan->second, at.base);
}

static weir_flow *build_concat(struct site at) {
    return weir_concat(&counted_type, WEIR_FLOWS(at.in, second(at)));
}

static void model_concat(struct site at, struct forecast *f) {
    struct forecast next;
    plan_model(at.plan->second, at.base, &next);
    follow_with(f, &next);
}

static weir_flow *fall_back(void *ctx, const weir_error *error) {
    const struct plan *plan = ctx;
    if (weir_error_code(error) == PLANTED)
        return plan_build(plan->second, 0);
    return weir_from_task(
        weir_failure(&counted_type, weir_error_code(error), "%s", weir_error_text(error)));
}

static weir_flow *build_recover(struct site at) {
    return weir_flow_recover(at.in, fall_back, ctx_of(at));
}

static void model_recover(struct site at, struct forecast *f) {
    struct forecast next;
    if (f->ending == SUCCEEDS)
        return;
    plan_model(at.plan->second, 0, &next);
    if (f->ending == MAY_FAIL)
        thin(&next);
    f->thinned |= f->ending != FAILS;
    f->ending = SUCCEEDS;
    follow_with(f, &next);
}

static weir_flow *build_merge(struct site at) {
    return weir_merge(&counted_type, WEIR_FLOWS(at.in, second(at)));
}

static int emit_first(weir_proc *p, void *at) {
    return emit_all(p, weir_ref(((struct site *)at)->in));
}

static int emit_second(weir_proc *p, void *at) {
    return emit_all(p, second(*(struct site *)at));
}

static int emit_both(weir_proc *p, void *at) {
    return weir_par(p, (weir_ap_fn *[]){emit_first, emit_second}, 2, at);
}

static weir_flow *build_par(struct site at) {
    return keep_site(weir_ap(&counted_type, emit_both, &at), &at);
}

static void model_merge(struct site at, struct forecast *f) {
    struct forecast other;
    plan_model(at.plan->second, at.base, &other);
    mix_with(f, &other);
}

WEIR_ZIP_KERNEL(choose, struct counted, struct counted, a, struct counted, b) {
    return blend(value_of(&a), value_of(&b)) % 2 ? a : b;
}

static int choose_one(void *ctx, const void *const *values, size_t count, void *out) {
    int a = value_of(values[0]), b = value_of(values[count - 1]);
    (void)ctx;
    return give(out, blend(a, b) % 2 ? a : b);
}

static weir_flow *build_zip(struct site at) {
    return weir_zip(WEIR_FLOWS(at.in, second(at)), &counted_type, choose_one, NULL);
}

static weir_flow *build_zip_kernel(struct site at) {
    return weir_zip_kernel(at.in, second(at), &counted_type, &choose, NULL);
}

static enum ending zip_ending(const struct forecast *shorter, const struct forecast *longer) {
    bool longer_lasts = longer->ending == FAILS && longer->items.count > shorter->items.count;
    if (longer->ending == SUCCEEDS && longer->items.count == shorter->items.count)
        return shorter->ending == SUCCEEDS ? SUCCEEDS : MAY_FAIL;
    return longer->ending == SUCCEEDS || longer_lasts ? shorter->ending : MAY_FAIL;
}

static void model_zip(struct site at, struct forecast *f) {
    struct forecast other;
    plan_model(at.plan->second, at.base, &other);
    f->unknown |= other.unknown || !in_step(f) || !in_step(&other);
    f->cost += other.cost;
    f->ending = f->items.count < other.items.count ? zip_ending(f, &other) : zip_ending(&other, f);
    if (other.items.count < f->items.count)
        f->items.count = other.items.count;
    for (size_t i = 0; i < f->items.count; i++)
        if (blend(f->items.at[i], other.items.at[i]) % 2 == 0)
            f->items.at[i] = other.items.at[i];
}

static int keep_first(void *ctx, const void *const *values, size_t count, void *out) {
    (void)ctx;
    (void)count;
    return give(out, value_of(values[0]));
}

static weir_flow *build_ticked(struct site at) {
    weir_flow *ticks = weir_checked(weir_ticker(weir_micros(1)));
    return weir_zip(WEIR_FLOWS(at.in, ticks), &counted_type, keep_first, NULL);
}

static size_t concurrency_of(const struct plan *plan) {
    return plan->salt % 3 == 0 ? 1 : plan->salt % 3 == 1 ? plan->width : WEIR_UNBOUNDED;
}

static weir_flow *inner_flow(void *plan, const void *item) {
    return plan_build(((const struct plan *)plan)->second, value_of(item));
}

static weir_flow *build_flat_map(struct site at) {
    return weir_flat_map(at.in, concurrency_of(at.plan), &counted_type, inner_flow, ctx_of(at));
}

static weir_flow *build_switch_map(struct site at) {
    return weir_switch_map(at.in, &counted_type, inner_flow, ctx_of(at));
}

static int emit_inner(weir_proc *p, void *plan, const void *item) {
    return emit_all(p, inner_flow(plan, item));
}

static int fork_input(weir_proc *p, void *ctx) {
    const struct site *at = ctx;
    return weir_fork(p, concurrency_of(at->plan), weir_ref(at->in), emit_inner, ctx_of(*at));
}

static weir_flow *build_fork(struct site at) {
    return keep_site(weir_ap(&counted_type, fork_input, &at), &at);
}

static int emit_until_switched(weir_proc *p, void *plan, const void *item) {
    int result = emit_inner(p, plan, item);
    return result == WEIR_ECANCELED ? 0 : result;
}

static int switch_input(weir_proc *p, void *ctx) {
    const struct site *at = ctx;
    return weir_switch(p, weir_ref(at->in), emit_until_switched, ctx_of(*at));
}

static weir_flow *build_switch(struct site at) {
    return keep_site(weir_ap(&counted_type, switch_input, &at), &at);
}

/* The input's ending comes like one more inner flow, which has no items. */
static void model_inner_flows(struct site at, struct forecast *f, bool in_turn) {
    void (*add)(struct forecast *, const struct forecast *) = in_turn ? follow_with : mix_with;
    struct forecast input = *f, inner;
    *f = (struct forecast){.ending = SUCCEEDS};
    for (size_t i = 0; i < input.items.count && !f->unknown; i++) {
        plan_model(at.plan->second, input.items.at[i], &inner);
        if (input.thinned)
            thin(&inner);
        add(f, &inner);
    }
    if (input.ending == FAILS_EARLY || input.ending == MAY_FAIL)
        hasten(f);
    input.items.count = 0;
    add(f, &input);
}

static void model_fork(struct site at, struct forecast *f) {
    model_inner_flows(at, f, concurrency_of(at.plan) == 1 && !f->shuffled);
}

static void model_switch(struct site at, struct forecast *f) {
    f->thinned = true;
    model_inner_flows(at, f, !f->shuffled);
}

static int key_of(void *plan, const void *item, void *key) {
    return give(key, value_of(item) % (int)((const struct plan *)plan)->width);
}

struct membership {
    const void *key;
    int keys;
};

static int check_key(void *ctx, const void *item) {
    const struct membership *group = ctx;
    bool belongs = value_of(item) % group->keys == value_of(group->key);
    return belongs ? 0 : weir_fail(WEIR_EINVAL, "an item is in the wrong group");
}

/* A group that is abandoned begins again with its next item, so none of these loses any. */
static weir_flow *use_group(void *ctx, const void *key, weir_flow *group) {
    const struct plan *plan = ctx;
    struct membership membership = {key, (int)plan->width};
    group = weir_capture(weir_tap(weir_checked(group), check_key, &membership), sizeof membership);
    switch ((plan->salt + value_of(key)) % 4) {
    case 0:
        return weir_take(group, 2);
    case 1:
        return weir_buffer(group, 2);
    case 2:
        return weir_delay(group, weir_micros(3));
    default:
        return group;
    }
}

static weir_flow *build_group_by(struct site at) {
    return weir_group_by(at.in, &counted_type, key_of, WEIR_UNBOUNDED, &counted_type, use_group,
                         ctx_of(at));
}

static void model_scattered(struct site at, struct forecast *f) {
    (void)at;
    f->shuffled = true;
    hasten(f);
}

/* A channel for each run, which weir_using() opens and closes. */
static int open_channel(void *capacity, void *out) {
    *(weir_channel **)out = weir_channel_new(&counted_type, (uintptr_t)capacity);
    add_running(1);
    return 0;
}

static int close_channel(void *channel, void *out) {
    (void)out;
    weir_channel_unref(channel);
    add_running(-1);
    return 0;
}

static weir_task *release_channel(void *at, const void *channel) {
    (void)at;
    return weir_call(&weir_void_type, close_channel, *(void *const *)channel);
}

struct feed {
    weir_flow *in;
    weir_channel *channel;
};

static int feed_channel(weir_proc *p, void *ctx) {
    const struct feed *feed = ctx;
    int result = weir_await(p, weir_into_channel(weir_ref(feed->in), feed->channel), NULL);
    if (result < 0)
        weir_channel_fail(feed->channel, result);
    else
        weir_channel_close(feed->channel);
    return 0;
}

static bool has_two_readers(const struct plan *plan) {
    return plan->salt % 2;
}

static weir_flow *use_channel(void *ctx, const void *channel) {
    const struct site *at = ctx;
    struct feed feed = {at->in, *(weir_channel *const *)channel};
    weir_flow *sender = weir_capture(weir_ap(&counted_type, feed_channel, &feed), sizeof feed);
    weir_flow *reader = weir_checked(weir_from_channel(feed.channel));
    weir_flow *rival = has_two_readers(at->plan) ? weir_flow_on(weir_worker(1), weir_ref(reader))
                                                 : weir_none(&counted_type);
    return weir_merge(&counted_type, WEIR_FLOWS(sender, reader, rival));
}

static weir_flow *build_channel(struct site at) {
    weir_task *open = weir_call(&weir_ptr_type, open_channel, (void *)(uintptr_t)at.plan->width);
    return keep_site(weir_using(open, &counted_type, use_channel, release_channel, &at), &at);
}

static void model_channel(struct site at, struct forecast *f) {
    if (has_two_readers(at.plan))
        model_scattered(at, f);
}

const struct op combiners[] = {
    {"concat", 2, build_concat, model_concat},
    {"recover", 2, build_recover, model_recover},
    {"merge", 2, build_merge, model_merge},
    {"par", 2, build_par, model_merge},
    {"zip", 2, build_zip, model_zip},
    {"zip_kernel", 2, build_zip_kernel, model_zip},
    {"zip with ticker", 1, build_ticked, NULL},
    {"flat_map", 2, build_flat_map, model_fork},
    {"fork", 2, build_fork, model_fork},
    {"switch_map", 2, build_switch_map, model_switch},
    {"switch", 2, build_switch, model_switch},
    {"group_by", 1, build_group_by, model_scattered},
    {"channel", 1, build_channel, model_channel},
    {0},
};
