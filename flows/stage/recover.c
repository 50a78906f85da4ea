/* Stages that catch their input's failure. */
#include <weir/stage.h>

#include "lib/task/backoff.h"
#include "lib/task/result.h"
#include "rs/flow.h"

struct catcher {
    struct stage stage;
    weir_error *caught;
};

static void catch_failure(weir_input *input, weir_error *error) {
    ((struct catcher *)input->link.owner)->caught = error;
}

static void drop_caught(weir_node *node) {
    weir__error_discard(((struct catcher *)node)->caught);
}

static bool deliver_result(weir_node *node, weir_error *error, void *value) {
    weir_result result;
    if (weir_try(node, weir__result_new(error, input_type(node), value, &result)) < 0)
        return false;
    bool wanted = weir_deliver(node, &result, 1);
    weir_result_drop(&result);
    return wanted;
}

static bool box_items(weir_input *input, const void *items, size_t n) {
    weir_node *node = input->link.owner;
    const weir_type *type = input_type(node);
    for (; n > 0; n--, items = item_after(items, type->size))
        if (weir_try(node, type_copy(type, weir_scratch(node), items, 1)) < 0 ||
            !deliver_result(node, NULL, weir_scratch(node)))
            return false;
    return true;
}

static void attempt_start(weir_node *node) {
    ((struct stage *)node)->input.on_failure = catch_failure;
    open_lazily(node, box_items);
}

static weir_state attempt_state(const weir_node *node) {
    const struct catcher *catcher = (const struct catcher *)node;
    return catcher->caught ? WEIR_MORE : catcher->stage.input.state;
}

static weir_state attempt_pull(weir_node *node) {
    struct catcher *catcher = (struct catcher *)node;
    weir_request(&catcher->stage.input, node->demand);
    if (catcher->caught && node->demand)
        deliver_result(node, weir__error_take(&catcher->caught), NULL);
    return attempt_state(node);
}

static const weir_kind attempt_kind = {.size = sizeof(struct catcher),
                                       .start = attempt_start,
                                       .destroy = drop_caught,
                                       .pull = attempt_pull,
                                       .state = attempt_state};

weir_flow *weir_flow_attempt(weir_flow *in) {
    weir_desc draft = {DRAFT(attempt_kind, "weir_flow_attempt", &weir_result_type), OVER(in),
                       .scratch = slot_size(type_of(in)),
                       .traits = traits_of(in, SAME_ITEMS | WEIR_CONTINUOUS)};
    return weir_flow_new(&draft, sizeof draft);
}

/*
 * recover and retry: let the failed input end, then open another in its place, from a turn of the
 * node's own, so that the stack does not grow with the number of attempts.
 */
struct restart_flow {
    weir_desc desc;
    weir_recover_fn *recover; /* NULL for retry */
    weir_retry_options policy;
};

struct restarter {
    struct catcher catcher;
    struct backoff backoff;
    weir_timer timer;
    bool replacing; /* `caught` is waiting for its replacement to be opened */
};

static bool will_replace(struct restarter *restarter, const weir_error *error) {
    weir_node *node = &restarter->catcher.stage.node;
    const struct restart_flow *flow = DESC_OF(node, struct restart_flow);
    weir_duration delay;
    if (flow->recover)
        return !restarter->catcher.caught && !weir__is_cancel(error);
    if (!weir__backoff_next(&restarter->backoff, &flow->policy, node, error, &delay))
        return false;
    weir_timer_start(&restarter->timer, node, weir_deadline(node, delay));
    return true;
}

static void restart_cancel(weir_node *node) {
    struct restarter *restarter = (struct restarter *)node;
    if (!restarter->replacing)
        return;
    weir_error *outcome = CANCELLED;
    weir__error_attach(&outcome, weir_error_ref(restarter->catcher.caught));
    weir_node_fail(node, outcome);
}

static void on_attempt_failure(weir_input *input, weir_error *error) {
    struct restarter *restarter = (struct restarter *)input->link.owner;
    if (!will_replace(restarter, error)) {
        weir_node_fail(input->link.owner, error);
        return;
    }
    weir_error_unref(restarter->catcher.caught);
    restarter->catcher.caught = error;
    restarter->replacing = true;
    schedule(input->link.owner);
    if (input->link.owner->cancelled)
        restart_cancel(input->link.owner);
}

static void restart_start(weir_node *node) {
    ((struct stage *)node)->input.on_failure = on_attempt_failure;
    weir__pass_start(node);
}

static void restart_step(weir_node *node) {
    struct restarter *restarter = (struct restarter *)node;
    weir_recover_fn *recover = DESC_OF(node, struct restart_flow)->recover;
    weir_input *input = &restarter->catcher.stage.input;
    if (!restarter->replacing || input->state != WEIR_DONE || restarter->timer.node ||
        node->failure)
        return;
    restarter->replacing = false;
    if (recover)
        weir_open_made(node, input, recover(node->desc->ctx, restarter->catcher.caught),
                       node->desc->type);
    else
        restart_start(node);
}

static weir_state restart_state(const weir_node *node) {
    const struct restarter *restarter = (const struct restarter *)node;
    return restarter->replacing ? WEIR_WAIT : weir_state_of(&restarter->catcher.stage.input);
}

static weir_state restart_pull(weir_node *node) {
    weir_request(&((struct stage *)node)->input, node->demand);
    return restart_state(node);
}

static void restart_close(weir_node *node) {
    weir_timer_stop(&((struct restarter *)node)->timer);
}

static void restart_destroy(weir_node *node) {
    weir_error_unref(((struct catcher *)node)->caught);
}

static const weir_kind restart_kind = {.size = sizeof(struct restarter),
                                       .start = restart_start,
                                       .step = restart_step,
                                       .cancel = restart_cancel,
                                       .destroy = restart_destroy,
                                       .pull = restart_pull,
                                       .state = restart_state,
                                       .close = restart_close,
                                       .reopens = true};

static struct restart_flow restart_draft(const char *name, weir_flow *const *in, void *ctx) {
    return (struct restart_flow){.desc = {DRAFT(restart_kind, name, type_of(*in)), OVER(*in),
                                          .ctx = ctx,
                                          .traits = traits_of(*in, WEIR_BULKY | WEIR_CONTINUOUS)}};
}

weir_flow *weir_recover(weir_flow *in, weir_recover_fn *recover, void *ctx) {
    struct restart_flow draft = restart_draft("weir_recover", &in, ctx);
    draft.recover = recover;
    weir_need(&draft.desc, recover, "a function");
    return weir_flow_new(&draft.desc, sizeof draft);
}

weir_flow *weir_flow_retry(weir_flow *in, const weir_retry_options *options, void *ctx) {
    struct restart_flow draft = restart_draft("weir_flow_retry", &in, ctx);
    draft.policy = weir__backoff_policy(&draft.desc, options);
    return weir_flow_new(&draft.desc, sizeof draft);
}
