/* The task that waits for a job. Each run has a job of its own, so no flag outlives its job. */
#include "lib/executor/executor.h"
#include "lib/resource/resource.h"

struct via_task {
    weir_desc desc;
    weir_executor *executor;
    weir_via_fn *body;
};

struct via_run {
    weir_node node;
    weir_job *job; /* NULL until submitted, and once dropped */
};

static void via_start(weir_node *node) {
    const struct via_task *task = DESC_OF(node, struct via_task);
    if (link_is_cancelled(node->parent)) {
        weir_end(node, CANCELLED); /* submitted, it might start before the cancel could drop it */
        return;
    }
    weir_job *job = weir__alloc(sizeof *job);
    if (!job) {
        weir_end(node, weir__bare(WEIR_ENOMEM));
        return;
    }
    *job = (weir_job){.body = task->body, .ctx = task->desc.ctx, .out = weir_out(node)};
    weir_wakeup_expect(&job->done, node);
    int result = weir__executor_submit(task->executor, job);
    if (result < 0) {
        weir_wakeup_withdraw(&job->done);
        weir__free(job, sizeof *job);
        weir__fail_to_start(node, weir_catch(result));
        return;
    }
    ((struct via_run *)node)->job = job;
    node->loop->jobs++;
}

/* Under `interrupt_lock`. */
static void wake_if_cancelled(weir_job *job) {
    if (job->cancelled && job->blocked) {
        weir_wake(job->blocked);
        job->blocked = NULL;
    }
}

void weir__job_block(weir_job *job, weir_wakeup *wakeup) {
    take_lock(&job->interrupt_lock);
    job->blocked = wakeup;
    wake_if_cancelled(job);
    drop_lock(&job->interrupt_lock);
}

void weir__job_unblock(weir_job *job) {
    take_lock(&job->interrupt_lock);
    if (job->blocked)
        weir_wakeup_withdraw(job->blocked);
    job->blocked = NULL;
    drop_lock(&job->interrupt_lock);
}

static void via_cancel(weir_node *node) {
    struct via_run *run = (struct via_run *)node;
    weir_job *job = run->job;
    if (!job)
        return;
    if (weir__executor_drop(DESC_OF(node, struct via_task)->executor, job)) {
        run->job = NULL;
        schedule(node);
        return;
    }
    take_lock(&job->interrupt_lock);
    store_release(&job->cancelled, true); /* for weir_job_check, which takes no lock */
    wake_if_cancelled(job);
    if (job->interrupt)
        job->interrupt(job->interrupt_data);
    drop_lock(&job->interrupt_lock);
}

static void via_step(weir_node *node) {
    weir_job *job = ((struct via_run *)node)->job;
    weir_error *error = job ? job->error : CANCELLED;
    weir__free(job, sizeof *job);
    node->loop->jobs--;
    weir_end(node, error);
}

static void via_release(weir_desc *desc) {
    weir__executor_unref(((struct via_task *)desc)->executor);
}

static void via_inspect(const weir_node *node, weir_status *status) {
    const weir_job *job = ((const struct via_run *)node)->job;
    if (job)
        status->waits_for =
            load_relaxed(&job->state) == JOB_QUEUED ? "a free thread" : "its job to return";
}

static const weir_kind via_kind = {.size = sizeof(struct via_run),
                                   .inspect = via_inspect,
                                   .start = via_start,
                                   .step = via_step,
                                   .cancel = via_cancel,
                                   .release = via_release};

weir_task *weir_via(weir_executor *executor, const weir_type *type, weir_via_fn *body, void *ctx) {
    DRAFT_IN_PLACE(struct via_task, draft, 0, NULL);
    *draft = (struct via_task){{DRAFT(via_kind, "weir_via", type), .ctx = ctx}, executor, body};
    weir__executor_ref(executor);
    weir_need(&draft->desc, executor, "an executor");
    weir_need(&draft->desc, body, "a body");
    return SEAL(draft);
}

weir_job *weir_job_current(void) {
    return weir__this.job;
}

int weir_job_check(const weir_job *job) {
    return job && load_acquire(&job->cancelled) ? weir_throw(CANCELLED) : 0;
}

void weir_job_on_cancel(weir_job *job, weir_cancel_fn *interrupt, void *data) {
    if (!job)
        return;
    take_lock(&job->interrupt_lock);
    bool cancelled = job->cancelled;
    job->interrupt = interrupt;
    job->interrupt_data = data;
    drop_lock(&job->interrupt_lock);
    if (cancelled && interrupt)
        interrupt(data);
}
