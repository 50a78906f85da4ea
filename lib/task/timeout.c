/* Tasks that decide when another is cancelled. */
#include "lib/task/wrap.h"

static void compel_start(weir_node *node) {
    ((struct wrap *)node)->child.link.shielded = true;
    weir__wrap_start(node);
}

static const weir_kind compel_kind = {
    .size = sizeof(struct wrap), .start = compel_start, .step = weir__wrap_end};

weir_task *weir_compel(weir_task *task) {
    DRAFT_IN_PLACE(weir_desc, draft, 1, NULL);
    *draft = (weir_desc){DRAFT(compel_kind, "weir_compel", type_of(task)), OVER(task)};
    return SEAL(draft);
}

struct timeout_task {
    weir_desc desc;
    weir_duration limit;
};

struct timeout_run {
    struct wrap wrap;
    weir_timer timer;
    bool expired;
};

static void timeout_start(weir_node *node) {
    struct timeout_run *run = (struct timeout_run *)node;
    weir__timer_start_roughly(&run->timer, node, DESC_OF(node, struct timeout_task)->limit);
    wrap_begin(&run->wrap, weir_task_input(node->desc, 0), weir_out(node));
}

static COLD weir_error *timed_out(const weir_node *node, weir_error *failure) {
    weir_error *error =
        weir__error(WEIR_ETIMEDOUT, "%s: timed out after %g ms", desc_input(node->desc, 0)->name,
                    (double)DESC_OF(node, struct timeout_task)->limit / 1e6);
    weir__error_merge(&error, failure);
    return error;
}

/* Called for the timer while the child runs, and for the child's end. */
static void timeout_step(weir_node *node) {
    struct timeout_run *run = (struct timeout_run *)node;
    weir_waiter *child = &run->wrap.child;
    if (child->link.child) {
        run->expired = !node->cancelled;
        weir_node_cancel(child->link.child);
        return;
    }
    weir_timer_stop(&run->timer);
    if (run->expired && child->error)
        child->error = timed_out(node, child->error);
    weir__end_as(node, child);
}

DEFINE_BEGIN(timeout, struct timeout_run)

static const weir_kind timeout_kind = {.size = sizeof(struct timeout_run),
                                       .begin = timeout_begin,
                                       .start = timeout_start,
                                       .step = timeout_step};

weir_task *weir_timeout(weir_task *task, weir_duration limit) {
    DRAFT_IN_PLACE(struct timeout_task, draft, 1, NULL);
    *draft = (struct timeout_task){{DRAFT(timeout_kind, "weir_timeout", type_of(task)), OVER(task)},
                                   limit};
    return SEAL(draft);
}
