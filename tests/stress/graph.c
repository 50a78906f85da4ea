/* Random graphs that give each of a round's items once, however they are built. */
#include <stdio.h>
#include <string.h>

#include "tests/stress/round.h"

/* The items from `from` up to `to`. */
struct part {
    struct round *round;
    int lane, from, to;
};

static weir_flow *noted(struct round *round, const char *name, weir_flow *flow) {
    size_t used = strlen(round->graph);
    snprintf(round->graph + used, sizeof round->graph - used, " %s", name);
    return flow;
}

static int item_of_number(void *ctx, const void *number, void *out) {
    const struct part *part = ctx;
    *(struct item *)out = item_new(part->round, part->lane, (int)*(const int64_t *)number);
    return 0;
}

static int next_item(void *ctx, void *given, void *out) {
    const struct part *part = ctx;
    int64_t number = part->from + (*(int *)given)++;
    return number < part->to ? item_of_number(ctx, &number, out) : WEIR_STOP;
}

static weir_flow *source(struct part part) {
    bool generates = draw(part.round, 2);
    weir_flow *flow =
        generates ? weir_generate(&item_type, &weir_int_type, NULL, next_item, &part)
                  : weir_map(weir_range(part.from, part.to), &item_type, item_of_number, &part);
    return noted(part.round, generates ? "generate" : "range", weir_capture(flow, sizeof part));
}

static int copy_or_fail(void *ctx, const void *value, void *out) {
    const struct item *item = value;
    if (item->number == item->round->fails_at)
        return weir_fail(PLANNED_FAILURE, "item %d fails", item->number);
    return copy_item(ctx, item, out);
}

static int copy_in_job(weir_job *job, void *item, void *out) {
    int result = weir_job_check(job);
    return result < 0 ? result : copy_or_fail(NULL, item, out);
}

static weir_task *job_for(const struct item *item) {
    return weir_via(item->round->commons->executor, &item_type, copy_in_job, (void *)item);
}

static int copy_in_fiber(weir_proc *p, void *item, void *out) {
    int result = weir_yield(p);
    return result < 0 ? result : weir_await(p, job_for(item), (struct item *)out);
}

static int settle_in_job(weir_job *job, void *promise, void *out) {
    (void)job;
    (void)out;
    weir_resolve(promise, NULL);
    return 0;
}

static int settle_from_afar(void *loop, weir_promise *promise) {
    return weir_start(loop, weir_via(weir_cpu(), &weir_void_type, settle_in_job, promise), NULL,
                      NULL, NULL);
}

/* Two subscribers to one run of `task`, of which the first to have its value wins. */
static weir_task *raced_memo(weir_task *task, weir_loop *home) {
    weir_task *memo = weir_home(weir_memo(task), home);
    weir_task *there = weir_on(home, weir_ref(memo));
    return weir_any(&item_type, WEIR_TASKS(there, memo));
}

static weir_task *task_for(void *ctx, const void *value) {
    (void)ctx;
    const struct item *item = value;
    weir_loop *worker = weir_worker((size_t)draw_for(item, 0, WORKERS));
    switch (draw_for(item, 1, 12)) {
    case 0:
        return job_for(item);
    case 1:
        return weir_on(worker, weir_sp(&item_type, copy_in_fiber, (void *)item));
    case 2:
        return weir_holding(item->round->commons->permits, job_for(item));
    case 3:
        return weir_timeout(weir_on(worker, job_for(item)), weir_seconds(3600));
    case 4:
        return weir_seq(weir_sleep(weir_micros((uint64_t)draw_for(item, 2, 3) * 20)),
                        weir_value(&item_type, item));
    case 5:
        return weir_seq(weir_async(&weir_void_type, settle_from_afar, worker),
                        weir_value(&item_type, item));
    case 6:
        return raced_memo(weir_value(&item_type, item), worker);
    default:
        return weir_value(&item_type, item);
    }
}

static weir_flow *through_tasks(struct round *round, weir_flow *in) {
    size_t concurrency = 1 + (size_t)draw(round, 12);
    if (draw(round, 4))
        return weir_map_async(in, concurrency, &item_type, task_for, NULL);
    round->is_ordered = false;
    return weir_map_async_unordered(in, concurrency, &item_type, task_for, NULL);
}

/* An instance is the address of a flag, which says that it is in use. */
static int copy_with_lease(weir_job *job, void *ctx, weir_lease *lease, const void *value,
                           void *out) {
    (void)ctx;
    const struct item *item = value;
    atomic_bool *in_use = *(atomic_bool **)weir_lease_value(lease);
    if (atomic_exchange_explicit(in_use, true, memory_order_relaxed))
        round_fail(item->round, "an instance was lent twice");
    if (draw_for(item, 3, 16) == 0)
        weir_lease_discard(lease);
    int result = copy_in_job(job, (void *)item, out);
    atomic_store_explicit(in_use, false, memory_order_relaxed);
    return result;
}

static weir_flow *through_pool(struct round *round, weir_flow *in) {
    return weir_pool_map_via(in, round->commons->pool, round->commons->executor, NULL, &item_type,
                             copy_with_lease, NULL);
}

static weir_flow *through_boundary(struct round *round, weir_flow *in) {
    weir_loop *worker = any_worker(round);
    return weir_flow_on_bounded(worker, in, any_capacity(round));
}

static weir_flow *through_buffer(struct round *round, weir_flow *in) {
    return weir_buffer(in, any_capacity(round));
}

static weir_flow *through_farm(struct round *round, weir_flow *in) {
    (void)round;
    return weir_map_parallel(in, &item_type, copy_or_fail, NULL);
}

static weir_flow *through_batches(struct round *round, weir_flow *in) {
    return weir_flatten(weir_batch(in, any_capacity(round), weir_micros(100)), &item_type);
}

static weir_flow *flow_for(void *ctx, const void *item) {
    return draw_for(item, 4, 8) ? weir_seed(&item_type, item, 1)
                                : weir_from_task(task_for(ctx, item));
}

static weir_flow *through_inner_flows(struct round *round, weir_flow *in) {
    (void)round;
    return weir_flat_map(in, 1, &item_type, flow_for, NULL);
}

static int emit(weir_proc *p, void *ctx, const void *item) {
    (void)ctx;
    return weir_emit(p, (const struct item *)item);
}

static int fork_on(weir_proc *p, void *in) {
    return weir_fork(p, 1, weir_ref((weir_flow *)in), emit, NULL);
}

static void unref_flow(void *flow) {
    weir_flow_unref(flow);
}

static weir_flow *through_branches(struct round *round, weir_flow *in) {
    (void)round;
    return weir_own(weir_ap(&item_type, fork_on, in), in, unref_flow);
}

static const struct {
    const char *name;
    stage_fn *add;
} stages[] = {{"boundary", through_boundary}, {"boundary", through_boundary},
              {"buffer", through_buffer},     {"map_parallel", through_farm},
              {"map_async", through_tasks},   {"pool", through_pool},
              {"batch", through_batches},     {"flat_map", through_inner_flows},
              {"ap", through_branches},       {"channel", through_channel},
              {"rdv", through_rendezvous},    {"mbx", through_mailbox},
              {"stream", through_stream},     {"bridge", through_bridge},
              {"signals", through_signals}};

static weir_flow *graph_of(struct part part, int depth, bool must_fail);

static weir_flow *joined(struct part left, int depth, bool must_fail) {
    struct round *round = left.round;
    struct part right = left;
    left.to = right.from = left.from + 1 + draw(round, left.to - left.from - 1);
    bool merges = draw(round, 2);
    if (merges)
        right.lane = right.from;
    weir_flow *both[2];
    both[0] = graph_of(left, depth, must_fail);
    both[1] = graph_of(right, depth, must_fail);
    return merges ? noted(round, "merge", weir_merge(&item_type, both, 2))
                  : noted(round, "concat", weir_concat(&item_type, both, 2));
}

/* `must_fail`: no later stage is sure to fail at the round's `fails_at`. */
static weir_flow *graph_of(struct part part, int depth, bool must_fail) {
    struct round *round = part.round;
    if (must_fail && draw(round, depth + 1) == 0)
        return noted(round, "fail",
                     weir_map(graph_of(part, depth, false), &item_type, copy_or_fail, NULL));
    if (depth == 0)
        return source(part);
    if (part.to - part.from > 1 && draw(round, 6) == 0)
        return joined(part, depth - 1, must_fail);
    int pick = draw(round, sizeof stages / sizeof *stages);
    weir_flow *in = graph_of(part, depth - 1, must_fail);
    return noted(round, stages[pick].name, stages[pick].add(round, in));
}

weir_flow *random_graph(struct round *round) {
    int depth = 1 + draw(round, 6);
    return graph_of((struct part){round, 0, 0, round->count}, depth, round->fails_at != NONE);
}
