/* Each new attempt starts from a timer's turn, so the stack does not grow with their number. */
#include "lib/task/backoff.h"
#include "lib/task/wrap.h"

weir_retry_options weir__backoff_policy(weir_desc *draft, const weir_retry_options *options) {
    weir_retry_options policy = options ? *options : (weir_retry_options){0};
    if (!policy.attempts)
        policy.attempts = 5;
    if (!policy.delay)
        policy.delay = weir_millis(100);
    if (!policy.max_delay)
        policy.max_delay = policy.delay > weir_seconds(30) ? policy.delay : weir_seconds(30);
    if (policy.factor == 0)
        policy.factor = 2;
    weir_need_unused(draft, policy.reserved);
    weir_need(draft, policy.factor >= 1, "a factor of at least 1");
    return policy;
}

bool weir__backoff_next(struct backoff *backoff, const weir_retry_options *policy,
                        const weir_node *node, const weir_error *error, weir_duration *delay) {
    if (node->cancelled || weir__is_cancel(error) || ++backoff->failures >= policy->attempts ||
        (policy->should_retry && !policy->should_retry(node->desc->ctx, error, backoff->failures)))
        return false;
    backoff->delay =
        backoff->failures == 1 ? (double)policy->delay : backoff->delay * policy->factor;
    *delay = backoff->delay < (double)policy->max_delay ? (weir_duration)backoff->delay
                                                        : policy->max_delay;
    if (!policy->no_jitter)
        *delay -= weir__random(node->loop) % (*delay / 2 + 1);
    return true;
}

struct retry_task {
    weir_desc desc;
    weir_retry_options policy;
};

struct retry_run {
    struct wrap wrap;
    struct backoff backoff;
    weir_timer timer;
    bool resting;
};

static void retry_step(weir_node *node) {
    struct retry_run *run = (struct retry_run *)node;
    weir_waiter *child = &run->wrap.child;
    weir_duration delay;
    if (run->resting && node->cancelled) {
        weir_error *outcome = CANCELLED;
        weir__error_attach(&outcome, child->error);
        weir_end(node, outcome);
    } else if (run->resting) {
        run->resting = false;
        weir_error_unref(child->error);
        weir__wrap_start(node);
    } else if (child->error &&
               weir__backoff_next(&run->backoff, &DESC_OF(node, struct retry_task)->policy, node,
                                  child->error, &delay)) {
        run->resting = true;
        weir_timer_start(&run->timer, node, weir_deadline(node, delay));
    } else {
        weir__end_as(node, child);
    }
}

static void retry_cancel(weir_node *node) {
    struct retry_run *run = (struct retry_run *)node;
    weir_timer_stop(&run->timer);
    if (run->resting)
        schedule(node);
}

static const weir_kind retry_kind = {.size = sizeof(struct retry_run),
                                     .start = weir__wrap_start,
                                     .step = retry_step,
                                     .cancel = retry_cancel};

weir_task *weir_retry(weir_task *task, const weir_retry_options *options, void *ctx) {
    struct retry_task draft = {
        .desc = {DRAFT(retry_kind, "weir_retry", type_of(task)), OVER(task), .ctx = ctx}};
    draft.policy = weir__backoff_policy(&draft.desc, options);
    return weir_task_new(&draft.desc, sizeof draft);
}
