/*
 *   ACQUIRING --value--> USING --the flow has ended--> RELEASING --> RELEASED
 *
 * always-released: a value that was acquired is released, even if it came after the node was
 *                  abandoned; so this advances from its children's ends, and not in its `step`.
 */
#include <weir/stage.h>

#include "lib/resource/resource.h"
#include "rs/flow.h"

struct using_flow {
    weir_desc desc;
    weir_flow_fn *use;
    bool of_resource; /* what is acquired is a holding; otherwise it is only dropped */
};

struct user {
    struct stage stage;
    weir_waiter task;
    enum {
        ACQUIRING,
        USING,
        RELEASING,
        RELEASED
    } phase;
};

static void on_released(weir_waiter *task) {
    weir_node *node = task->link.owner;
    ((struct user *)node)->phase = RELEASED;
    type_drop(input_type(node), weir_scratch(node), 1);
    if (task->error && node->dismissing)
        weir__error_merge(&node->cleanup, task->error);
    else if (task->error)
        weir_node_fail(node, task->error);
}

static void release_if_ended(weir_input *input) {
    struct user *user = WEIR_CONTAINER(input, struct user, stage.input);
    weir_node *node = &user->stage.node;
    if (user->phase != USING || input->link.child)
        return;
    user->phase = RELEASING;
    user->task = (weir_waiter){.link = {.owner = node, .shielded = true}, .on_end = on_released};
    if (!DESC_OF(node, struct using_flow)->of_resource ||
        weir_begin_made(node, &user->task, weir__release(*(struct holding **)weir_scratch(node)),
                        &weir_void_type, weir_scratch(node)))
        on_released(&user->task);
}

static const void *acquired_value(const weir_node *node) {
    void *acquired = weir_scratch(node);
    return DESC_OF(node, struct using_flow)->of_resource ? (*(struct holding **)acquired)->value
                                                         : acquired;
}

static void on_acquired(weir_waiter *task) {
    struct user *user = (struct user *)task->link.owner;
    weir_node *node = &user->stage.node;
    weir_input *input = &user->stage.input;
    if (task->error) {
        weir_node_fail(node, task->error);
        return;
    }
    user->phase = USING;
    input->on_next = weir_pass_items;
    input->on_ready = weir_pass_ready;
    input->on_done = release_if_ended;
    if (!node->closing)
        weir_open_made(node, input,
                       DESC_OF(node, struct using_flow)->use(node->desc->ctx, acquired_value(node)),
                       node->desc->type);
    release_if_ended(input);
}

static void using_start(weir_node *node) {
    weir_waiter *task = &((struct user *)node)->task;
    task->on_end = on_acquired;
    if (weir_begin(node, task, weir_task_input(node->desc, 0), weir_scratch(node)))
        on_acquired(task);
}

static weir_state using_state(const weir_node *node) {
    const struct user *user = (const struct user *)node;
    if (user->phase == USING)
        return user->stage.input.state;
    return user->phase == RELEASED ? WEIR_DONE : WEIR_WAIT;
}

static weir_state using_pull(weir_node *node) {
    weir_input *input = &((struct stage *)node)->input;
    weir_request(input, node->demand);
    release_if_ended(input);
    return using_state(node);
}

static const weir_kind using_kind = {
    .size = sizeof(struct user), .start = using_start, .pull = using_pull, .state = using_state};

static weir_flow *using_new(const char *name, weir_task *acquire, bool of_resource,
                            const weir_type *type, weir_flow_fn *use, void *ctx) {
    struct using_flow draft = {{DRAFT(using_kind, name, type), OVER(acquire), .ctx = ctx,
                                .scratch = slot_size(type_of(acquire))},
                               use,
                               of_resource};
    weir_need(&draft.desc, use, "a function");
    return weir_flow_new(&draft.desc, sizeof draft);
}

weir_flow *weir_using(weir_task *acquire, const weir_type *type, weir_flow_fn *use,
                      weir_task_fn *release, void *ctx) {
    if (!release)
        return using_new("weir_using", acquire, false, type, use, ctx);
    struct resource_desc draft = weir__resource_draft("weir_using", &acquire);
    draft.desc.ctx = ctx;
    draft.release = release;
    weir_task *resource = weir_task_new(&draft.desc, sizeof draft);
    weir_flow *flow = using_new("weir_using", resource, true, type, use, ctx);
    return (weir_flow *)weir__as_one_operator((weir_task *)flow);
}

weir_flow *weir_flow_with(weir_resource *resource, const weir_type *type, weir_flow_fn *use,
                          void *ctx) {
    return using_new("weir_flow_with", (weir_task *)resource, true, type, use, ctx);
}
