/*
 * A fiber is entered only from the thread's own stack, and always leaves to it.
 *
 * only-the-body: a task that may run callbacks is begun by `resume`, after the fiber has left.
 * sticky-cancel: the node stays cancelled, so each later child is cancelled as it starts.
 */
#include "lib/fiber/proc.h"

#include "lib/resource/resource.h"

static void *fiber_main(void) {
    weir_proc *p = weir__this.fiber;
    context_arrive(&p->context, NULL);
    const struct sp_task *task = DESC_OF(&p->node, struct sp_task);
    weir_error *outcome = weir__outcome(task->body(p, task->desc.ctx, weir_out(&p->node)));
    if (unlikely(weir__this.error))
        weir_error_unref(weir__this.error);
    weir__this.error = outcome;
    p->returned = true;
    p->has_value = !outcome;
    return context_last_leave(&p->context);
}

static ALWAYS_INLINE void enter(weir_proc *p) {
    weir_error *threads_error = weir__this.error;
    weir__this.error = p->error;
    weir__this.fiber = p;
    context_enter(&p->context);
    weir__this.fiber = NULL;
    p->error = weir__this.error;
    weir__this.error = threads_error;
}

static const weir_kind sp_kind;

/* Run the body until it waits or returns. @return Whether it has returned. */
static ALWAYS_INLINE bool run_body(weir_proc *p) {
    for (;;) {
        enter(p);
        if (p->returned)
            return true;
        if (unlikely(p->to_call)) {
            p->to_call(p->call_with);
            p->to_call = NULL;
            continue;
        }
        const weir_task *task = p->to_begin;
        if (!task)
            return false;
        p->to_begin = NULL;
        if (!task_begin(&p->node, &p->child, task, p->child.out))
            return false;
    }
}

static ALWAYS_INLINE void finish(weir_proc *p) {
    context_free(&p->context);
    if (likely(!p->scope && !p->node.children)) {
        end_sized(&p->node, p->error, &sp_kind, weir_aligned(sizeof *p));
        return;
    }
    p->child.error = NULL;
    weir__proc_unwind(p);
}

static void resume(weir_node *node) {
    weir_proc *p = (weir_proc *)node;
    if (unlikely(p->returned)) {
        weir__proc_unwind(p);
        return;
    }
    if (unlikely(p->child.link.child))
        return; /* the turn was for a flow that the body reads, but it is awaiting a task */
    p->streak = 0;
    if (unlikely(run_body(p)))
        finish(p);
    else
        (void)weir__return_by_jump(0);
}

static ALWAYS_INLINE void sp_start(weir_node *node) {
    weir_proc *p = (weir_proc *)node;
    struct weir__stack *stack = stack_get(DESC_OF(node, struct sp_task)->stack_size);
    if (unlikely(!stack)) {
        weir__fail_to_start(node, weir_catch(WEIR_ENOMEM));
        return;
    }
    context_init(&p->context, stack, fiber_main);
    if (run_body(p))
        finish(p);
}

static void sp_cancel(weir_node *node) {
    weir_proc *p = (weir_proc *)node;
    if (p->wait && !p->child.link.shielded)
        wait_kind_of(p->waits_for)->cancel(p->waits_for, p->wait);
}

static void sp_inspect(const weir_node *node, weir_status *status) {
    const weir_proc *p = (const weir_proc *)node;
    if (p->wait)
        status->waits_for = p->waits_for->name;
}

DEFINE_BEGIN(sp, weir_proc)

static const weir_kind sp_kind = {.size = sizeof(weir_proc),
                                  .begin = sp_begin,
                                  .inspect = sp_inspect,
                                  .start = sp_start,
                                  .step = resume,
                                  .cancel = sp_cancel};

weir_task *weir_sp(const weir_type *type, weir_sp_fn *body, void *ctx) {
    DRAFT_IN_PLACE(struct sp_task, draft, 0, NULL);
    *draft =
        (struct sp_task){{DRAFT(sp_kind, "weir_sp", type), .ctx = ctx}, body, WEIR_DEFAULT_STACK};
    weir_need(&draft->desc, body, "a body");
    return SEAL(draft);
}

weir_task *weir_stack_size(weir_task *sp, size_t size) {
    weir_error *error;
    if (sp && sp->desc.fault)
        return sp;
    if (!sp || sp->desc.kind != &sp_kind || !desc_is_private(&sp->desc)) {
        error = weir__error(WEIR_EINVAL, "weir_stack_size: needs a weir_sp that was just made");
    } else if (size < WEIR_MIN_STACK || size > WEIR_MAX_STACK) {
        error = weir__error(WEIR_ELIMIT, "weir_stack_size: %zu bytes is not from 16 KiB to 1 GiB",
                            size);
    } else {
        ((struct sp_task *)sp)->stack_size = (size_t)2 << (63 - __builtin_clzll(size - 1));
        return sp;
    }
    return (weir_task *)weir__desc_spoil((weir_desc *)sp, error);
}

COLD int weir__proc_refuse(const char *name) {
    return weir_fail(WEIR_EINVAL, "%s: called outside the fiber that this weir_proc belongs to",
                     name);
}

void weir__proc_park(weir_proc *p) {
    context_leave(&p->context, false);
}

void weir_on_thread_stack(void (*fn)(void *arg), void *arg) {
    weir_proc *p = weir__this.fiber;
    if (!fn)
        return;
    if (!p) {
        fn(arg);
        return;
    }
    p->to_call = fn;
    p->call_with = arg;
    context_leave(&p->context, false);
}

static bool has_used_slice(weir_proc *p) {
    weir_duration now = weir__effort(p->node.loop);
    if (p->streak == AWAITS_PER_CLOCK_READ)
        p->busy_since = now;
    return now - p->busy_since > TIME_SLICE;
}

NOINLINE void weir__proc_yield_if_overdue(weir_proc *p) {
    if (p->streak % AWAITS_PER_CLOCK_READ ? !loop_jiffy_passed(p->node.loop) : !has_used_slice(p))
        return;
    loop_overran(p->node.loop);
    schedule(&p->node);
    context_leave(&p->context, false);
    p->streak = AWAITS_PER_GLANCE - 1; /* its next step may be as slow */
}

/* @return Whether the fiber has left its stack meanwhile. */
static ALWAYS_INLINE bool await(weir_proc *p, const weir_task *task, void *out) {
    proc_pace(p);
    if (!(task->desc.traits & WEIR_LEAF)) {
        p->to_begin = task;
        p->child.out = out;
    } else if (task_begin(&p->node, &p->child, task, out)) {
        return false;
    }
    context_leave(&p->context, false);
    return true;
}

weir_error *weir__proc_await(weir_proc *p, const weir_task *task, void *out) {
    await(p, task, out);
    return p->child.error;
}

/* The end of weir_await. */
static ALWAYS_INLINE int outcome_of(const weir_proc *p, bool has_switched) {
    if (unlikely(p->child.error))
        return weir_throw(p->child.error);
    return has_switched ? weir__return_by_jump(0) : 0;
}

static NOINLINE int await_with_node(weir_proc *p, weir_task *task, void *out) {
    p->child.link.owned = &task->desc;
    return outcome_of(p, await(p, task, out));
}

/* As await. */
static ALWAYS_INLINE bool wait_in_place(weir_proc *p, const weir_desc *desc, void *out) {
    _Alignas(WEIR_MAX_ALIGN) char scratch[WAIT_SCRATCH];
    _Alignas(64) struct wait wait;
    p->child.out = out;
    p->child.error = NULL;
    wait_init(&wait, &p->node, &p->child, scratch);
    if (wait_kind_of(desc)->begin(desc, &wait))
        return false;
    p->wait = &wait;
    p->waits_for = desc;
    if (unlikely(p->node.cancelled))
        sp_cancel(&p->node);
    do
        context_leave(&p->context, false);
    while (unlikely(wait.served.due));
    p->wait = NULL;
    p->child.error = wait_finish(desc, &wait);
    return true;
}

static NOINLINE int await_in_place(weir_proc *p, weir_task *task, void *out) {
    proc_pace(p);
    bool has_switched = wait_in_place(p, &task->desc, out);
    desc_unref(task);
    return outcome_of(p, has_switched);
}

static ALWAYS_INLINE int await_patiently(weir_proc *p, weir_task *task, void *out) {
    return task->desc.traits & NEEDS_NO_NODE ? await_in_place(p, task, out)
                                             : await_with_node(p, task, out);
}

static NOINLINE int try_then_await(weir_proc *p, weir_task *task, void *out) {
    if (!task->desc.kind->try_now(&task->desc, out))
        return await_patiently(p, task, out);
    desc_unref(task);
    proc_pace(p);
    return 0;
}

static ALWAYS_INLINE int await_into(weir_proc *p, weir_task *task, void *out) {
    return task->desc.kind->try_now ? try_then_await(p, task, out) : await_patiently(p, task, out);
}

/* A bad call, or one whose value is to be dropped. */
static NOINLINE int await_with_care(weir_proc *p, weir_task *task, void *out, size_t out_size) {
    struct receiver receiver;
    if (!p || p != weir__this.fiber) {
        desc_unref(task);
        return weir__proc_refuse("weir_await");
    }
    int result = receiver_open(&receiver, task, out, out_size, "weir_await");
    if (result < 0)
        return result;
    return receiver_close(&receiver, weir__outcome(await_into(p, task, receiver.out)));
}

int weir_await_sized(weir_proc *p, weir_task *task, void *out, size_t out_size) {
    if (unlikely(!p || p != weir__this.fiber || !task))
        return await_with_care(p, task, out, out_size);
    const weir_type *type = task->desc.type;
    if (unlikely(out ? out_size != type->size && out_size != WEIR_UNSIZED
                     : type != &weir_void_type))
        return await_with_care(p, task, out, out_size);
    return await_into(p, task, out ? out : p); /* any place will do for no bytes */
}

int weir_check(weir_proc *p) {
    int result = proc_check(p, "weir_check");
    return result == 0 && p->node.cancelled ? weir_throw(CANCELLED) : result;
}

int weir_yield(weir_proc *p) {
    int result = proc_check(p, "weir_yield");
    if (result < 0)
        return result;
    schedule(&p->node);
    context_leave(&p->context, false);
    return p->node.cancelled ? weir_throw(CANCELLED) : weir__return_by_jump(0);
}
