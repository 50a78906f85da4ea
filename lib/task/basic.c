/* Tasks with no children. */
#include <weir/task.h>

#include "lib/node.h"

static bool value_begin(weir_node *owner, weir_waiter *waiter, const weir_desc *desc) {
    return end_at_once(owner, waiter,
                       weir__outcome(type_copy(desc->type, waiter->out, desc->value, 1)));
}

static const weir_kind value_kind = {.begin = value_begin};

weir_task *weir_value(const weir_type *type, const void *value) {
    DRAFT_IN_PLACE(weir_desc, draft, 0, type);
    *draft = (weir_desc){DRAFT(value_kind, "weir_value", type), KEEPING(type, value),
                         .traits = leaf_if_plain(type)};
    return SEAL(draft);
}

struct failure_task {
    weir_desc desc;
    weir_error *error;
};

static void failure_start(weir_node *node) {
    weir_end(node, weir_error_ref(DESC_OF(node, struct failure_task)->error));
}

static void failure_release(weir_desc *desc) {
    weir_error_unref(((struct failure_task *)desc)->error);
}

static const weir_kind failure_kind = {
    .size = sizeof(weir_node), .start = failure_start, .release = failure_release};

weir_task *weir_failure(const weir_type *type, int code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    struct failure_task draft = {{DRAFT(failure_kind, "weir_failure", type), .traits = WEIR_LEAF},
                                 weir__error_vformat(code, NULL, format, args)};
    va_end(args);
    weir_need(&draft.desc, code < 0, "a negative code");
    return weir_task_new(&draft.desc, sizeof draft);
}

struct call_task {
    weir_desc desc;
    weir_call_fn *fn;
};

static bool call_begin(weir_node *owner, weir_waiter *waiter, const weir_desc *desc) {
    int result = ((const struct call_task *)desc)->fn(desc->ctx, waiter->out);
    return end_at_once(owner, waiter, weir__outcome(result));
}

static const weir_kind call_kind = {.begin = call_begin};

weir_task *weir_call(const weir_type *type, weir_call_fn *fn, void *ctx) {
    DRAFT_IN_PLACE(struct call_task, draft, 0, NULL);
    *draft = (struct call_task){{DRAFT(call_kind, "weir_call", type), .ctx = ctx}, fn};
    weir_need(&draft->desc, fn, "a function");
    return SEAL(draft);
}

struct sleep_task {
    weir_desc desc;
    weir_duration delay;
};

struct sleep_run {
    weir_node node;
    weir_timer timer;
};

static void sleep_start(weir_node *node) {
    weir_duration delay = DESC_OF(node, struct sleep_task)->delay;
    if (delay == 0 && !node->loop->is_virtual)
        schedule(node);
    else if (delay != WEIR_FOREVER)
        weir_timer_start(&((struct sleep_run *)node)->timer, node, weir_deadline(node, delay));
}

static void sleep_cancel(weir_node *node) {
    weir_timer_stop(&((struct sleep_run *)node)->timer);
    schedule(node);
}

static void sleep_step(weir_node *node) {
    weir_end(node, node->cancelled ? CANCELLED : NULL);
}

DEFINE_BEGIN(sleep, struct sleep_run)

static const weir_kind sleep_kind = {.size = sizeof(struct sleep_run),
                                     .begin = sleep_begin,
                                     .start = sleep_start,
                                     .step = sleep_step,
                                     .cancel = sleep_cancel};

static weir_task *sleep_new(const char *name, const weir_type *type, weir_duration delay) {
    DRAFT_IN_PLACE(struct sleep_task, draft, 0, NULL);
    *draft = (struct sleep_task){{DRAFT(sleep_kind, name, type), .traits = WEIR_LEAF}, delay};
    return SEAL(draft);
}

weir_task *weir_sleep(weir_duration delay) {
    return sleep_new("weir_sleep", &weir_void_type, delay);
}

weir_task *weir_never(const weir_type *type) {
    return sleep_new("weir_never", type, WEIR_FOREVER);
}
