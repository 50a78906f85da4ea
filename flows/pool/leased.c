/* weir_pool_via and weir_pool_map: a task that holds a lease while the one that it makes runs. */
#include <weir/source.h>

#include "flows/combine/flatten.h"
#include "flows/pool/pool.h"
#include "lib/executor/executor.h"
#include "lib/task/backoff.h"

struct leased_task {
    weir_desc desc;
    union {
        weir_pool_via_fn *via;
        weir_pool_map_via_fn *map_via;
        weir_pool_map_fn *map;
    } callback;
    weir_via_fn *job; /* calls it on `executor`; NULL for `map` */
    weir_executor *executor;
    const void *item;
};

struct leased {
    weir_node node;
    weir_waiter child;
    weir_lease *lease;
    bool is_using;
};

static weir_task *use_lease(const struct leased_task *task, struct leased *self) {
    return task->job ? weir_via(task->executor, task->desc.type, task->job, self)
                     : task->callback.map(task->desc.ctx, self->lease, task->item);
}

static void leased_step(weir_node *node) {
    struct leased *self = (struct leased *)node;
    const struct leased_task *task = DESC_OF(node, struct leased_task);
    if (!self->is_using && !self->child.error) {
        self->is_using = true;
        if (!weir_begin_made(node, &self->child, use_lease(task, self), task->desc.type,
                             weir_out(node)))
            return;
    }
    weir_lease_unref(self->lease);
    weir_end(node, self->child.error);
}

static void leased_start(weir_node *node) {
    struct leased *self = (struct leased *)node;
    if (weir_begin(node, &self->child, weir_task_input(node->desc, 0), (void *)&self->lease))
        leased_step(node);
}

static void leased_release(weir_desc *desc) {
    weir__executor_unref(((struct leased_task *)desc)->executor);
}

static const weir_kind leased_kind = {.size = sizeof(struct leased),
                                      .start = leased_start,
                                      .step = leased_step,
                                      .release = leased_release};

static int via_job(weir_job *job, void *ctx, void *out) {
    const struct leased *self = ctx;
    const struct leased_task *task = DESC_OF(&self->node, struct leased_task);
    return task->callback.via(job, task->desc.ctx, self->lease, out);
}

static int map_via_job(weir_job *job, void *ctx, void *out) {
    const struct leased *self = ctx;
    const struct leased_task *task = DESC_OF(&self->node, struct leased_task);
    return task->callback.map_via(job, task->desc.ctx, self->lease, task->item, out);
}

weir_task *weir_pool_via(weir_pool *pool, weir_executor *executor, const weir_type *type,
                         weir_pool_via_fn *body, void *ctx) {
    weir_task *lease = weir__lease_for(pool, "weir_pool_via");
    struct leased_task draft = {
        {DRAFT(leased_kind, "weir_pool_via", type), OVER(lease), .ctx = ctx},
        .callback.via = body,
        .job = via_job,
        .executor = executor};
    weir__executor_ref(executor);
    weir_need(&draft.desc, executor && body, "an executor and a body");
    return weir_task_new(&draft.desc, sizeof draft);
}

/* Its second input is the task for an item, with all filled in but that and the ctx. */
struct pool_map_flow {
    struct flatten_flow flatten;
    weir_retry_options retry;
};

static weir_flow *lease_for_item(const struct flatten_flow *flow, const void *item) {
    const weir_retry_options *retry = &((const struct pool_map_flow *)flow)->retry;
    struct leased_task draft = *(const struct leased_task *)desc_input(&flow->desc, 1);
    weir_task *lease = desc_ref(desc_input(&draft.desc, 0));
    draft.desc = (weir_desc){DRAFT(leased_kind, flow->desc.name, flow->desc.type), OVER(lease),
                             .ctx = flow->desc.ctx};
    draft.item = item;
    weir__executor_ref(draft.executor);
    weir_task *task = weir_task_new(&draft.desc, sizeof draft);
    return weir_from_task(retry->attempts == 1 ? task : weir_retry(task, retry, flow->desc.ctx));
}

static weir_flow *pool_map_new(weir_flow *in, const weir_pool *pool, struct leased_task *pattern,
                               const weir_retry_options *retry, void *ctx) {
    const void *inputs[] = {in, weir_task_new(&pattern->desc, sizeof *pattern)};
    struct pool_map_flow draft = {
        {{DRAFT(weir__flatten_kind, pattern->desc.name, pattern->desc.type),
          .inputs = (const void *)inputs, .input_count = 2, .ctx = ctx, .traits = WORKS_AHEAD},
         lease_for_item,
         pool ? pool->core->options.size : 1,
         AS_OPENED,
         .waits_to_fail = true},
        {.attempts = 1}};
    if (retry)
        draft.retry = weir__backoff_policy(&draft.flatten.desc, retry);
    return weir_flow_new(&draft.flatten.desc, sizeof draft);
}

weir_flow *weir_pool_map(weir_flow *in, weir_pool *pool, const weir_type *type,
                         weir_pool_map_fn *make, void *ctx) {
    weir_task *lease = weir__lease_for(pool, "weir_pool_map");
    struct leased_task pattern = {{DRAFT(leased_kind, "weir_pool_map", type), OVER(lease)},
                                  .callback.map = make};
    weir_need(&pattern.desc, make, "a function");
    return pool_map_new(in, pool, &pattern, NULL, ctx);
}

weir_flow *weir_pool_map_via(weir_flow *in, weir_pool *pool, weir_executor *executor,
                             const weir_retry_options *retry, const weir_type *type,
                             weir_pool_map_via_fn *body, void *ctx) {
    weir_task *lease = weir__lease_for(pool, "weir_pool_map_via");
    struct leased_task pattern = {{DRAFT(leased_kind, "weir_pool_map_via", type), OVER(lease)},
                                  .callback.map_via = body,
                                  .job = map_via_job,
                                  .executor = executor};
    weir__executor_ref(executor);
    weir_need(&pattern.desc, executor && body, "an executor and a body");
    return pool_map_new(in, pool, &pattern, retry, ctx);
}
