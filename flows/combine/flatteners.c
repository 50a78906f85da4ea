/* The operators that are a few lines over flatten.c. */
#include <weir/source.h>
#include <weir/stage.h>

#include "flows/combine/flatten.h"
#include "flows/combine/group.h"

#define FLATTEN(name, type) DRAFT(weir__flatten_kind, name, type)

static weir_flow *per_item_new(struct flatten_flow *draft) {
    weir_need(&draft->desc, draft->make_flow, "a function");
    weir_need(&draft->desc, draft->concurrency > 0, "a concurrency of at least 1");
    return weir_flow_new(&draft->desc, sizeof *draft);
}

static weir_flow *make_flow(const struct flatten_flow *flow, const void *item) {
    return flow->make_flow(flow->desc.ctx, item);
}

weir_flow *weir_flat_map(weir_flow *in, size_t concurrency, const weir_type *type,
                         weir_flow_fn *make, void *ctx) {
    return per_item_new(
        &(struct flatten_flow){{FLATTEN("weir_flat_map", type), OVER(in), .ctx = ctx},
                               make_flow,
                               concurrency,
                               AS_READY,
                               .waits_to_fail = concurrency == 1,
                               .make_flow = make});
}

weir_flow *weir_switch_map(weir_flow *in, const weir_type *type, weir_flow_fn *make, void *ctx) {
    return per_item_new(
        &(struct flatten_flow){{FLATTEN("weir_switch_map", type), OVER(in), .ctx = ctx},
                               make_flow,
                               1,
                               ONLY_NEWEST,
                               .make_flow = make});
}

static weir_flow *make_from_task(const struct flatten_flow *flow, const void *item) {
    const weir_desc *desc = &flow->desc;
    weir_desc *task = (weir_desc *)flow->make_task(desc->ctx, item);
    return weir_from_task((weir_task *)desc_expect(task, desc->type, desc->name));
}

weir_flow *weir_map_async(weir_flow *in, size_t concurrency, const weir_type *type,
                          weir_task_fn *make, void *ctx) {
    return per_item_new(&(struct flatten_flow){
        {FLATTEN("weir_map_async", type), OVER(in), .ctx = ctx, .traits = WORKS_AHEAD},
        make_from_task,
        concurrency,
        AS_OPENED,
        .waits_to_fail = true,
        .make_task = make});
}

weir_flow *weir_map_async_unordered(weir_flow *in, size_t concurrency, const weir_type *type,
                                    weir_task_fn *make, void *ctx) {
    return per_item_new(&(struct flatten_flow){
        {FLATTEN("weir_map_async_unordered", type), OVER(in), .ctx = ctx, .traits = WORKS_AHEAD},
        make_from_task,
        concurrency,
        AS_READY,
        .waits_to_fail = true,
        .make_task = make});
}

static weir_flow *make_from_group(const struct flatten_flow *flow, const void *item) {
    const weir_group *group = item;
    return flow->make_group(flow->desc.ctx, group->key, desc_ref(group->items));
}

weir_flow *weir_group_by(weir_flow *in, const weir_type *key_type, weir_map_fn *key_of,
                         size_t max_groups, const weir_type *type, weir_group_fn *make, void *ctx) {
    in = weir__strict_groups(in, key_type, key_of, max_groups, ctx);
    return per_item_new(&(struct flatten_flow){
        {FLATTEN("weir_group_by", type), OVER(in), .ctx = ctx, .traits = SHARES_CTX},
        make_from_group,
        WEIR_UNBOUNDED,
        AS_READY,
        .make_group = make});
}

static weir_flow *make_again(const struct flatten_flow *flow, const void *item) {
    (void)item;
    return desc_ref(desc_input(&flow->desc, 1));
}

weir_flow *weir_repeat(weir_flow *in, size_t times) {
    weir_flow *inputs[] = {weir_range(0, times > INT64_MAX ? INT64_MAX : (int64_t)times), in};
    struct flatten_flow draft = {{FLATTEN("weir_repeat", type_of(in)),
                                  .inputs = (const void *)inputs, .input_count = 2,
                                  .traits = traits_of(in, WEIR_BULKY)},
                                 make_again,
                                 .concurrency = 1,
                                 .order = AS_OPENED};
    return weir_flow_new(&draft.desc, sizeof draft);
}

static weir_flow *make_listed(const struct flatten_flow *flow, const void *item) {
    (void)flow;
    return desc_ref(*(weir_flow *const *)item);
}

static bool is_spliced(const weir_desc *desc) {
    return desc->kind == &weir__flatten_kind && ((const struct flatten_flow *)desc)->spliced;
}

static int push_inputs_reversed(weir_queue *stack, const weir_desc *desc) {
    int result = 0;
    for (size_t i = desc->input_count; result == 0 && i-- > 0;)
        result = weir_queue_push(stack, (weir_desc *const *)desc->inputs + i, 1);
    return result;
}

/* The leaves of a tree of nested concats or merges, left to right, with no recursion. */
static int list_leaves(const struct flatten_flow *flow, weir_queue *leaves) {
    weir_queue stack = {.type = &weir_ptr_type};
    int result = push_inputs_reversed(&stack, &flow->desc);
    while (result == 0 && stack.count) {
        const weir_desc *desc = *(weir_desc **)weir_queue_at(&stack, --stack.count);
        stack.room++;
        result = is_spliced(desc) ? push_inputs_reversed(&stack, desc)
                                  : weir_queue_push(leaves, (const void *)&desc, 1);
    }
    weir_queue_free(&stack);
    return result;
}

static weir_flow *listed_new(const char *name, const weir_type *type, weir_flow *const *flows,
                             size_t count, size_t concurrency, enum flatten_order order) {
    struct flatten_flow draft = {
        {FLATTEN(name, type), .inputs = (const void *)flows, .input_count = count},
        make_listed,
        concurrency,
        order,
        .preload = list_leaves};
    weir_need_inputs_of(&draft.desc, type);
    for (size_t i = 0; flows && i < count; i++) {
        struct flatten_flow *input = (struct flatten_flow *)flows[i];
        draft.desc.traits |= traits_of(input, WEIR_BULKY);
        /* No one else can come by a private input, so the mark cannot mislead another parent. */
        if (input && input->desc.kind == &weir__flatten_kind && input->preload &&
            input->order == order && desc_is_private(&input->desc))
            input->spliced = true;
    }
    return weir_flow_new(&draft.desc, sizeof draft);
}

weir_flow *weir_concat(const weir_type *type, weir_flow *const *flows, size_t count) {
    return listed_new("weir_concat", type, flows, count, 1, AS_OPENED);
}

weir_flow *weir_merge(const weir_type *type, weir_flow *const *flows, size_t count) {
    return listed_new("weir_merge", type, flows, count, WEIR_UNBOUNDED, AS_READY);
}
