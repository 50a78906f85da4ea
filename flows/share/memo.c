/* The run holds the outcome, and each subscriber copies it in its own turn. */
#include "flows/share/publisher.h"

struct memo_run {
    struct shared_run run;
    weir_waiter task;
};

struct memo_subscriber {
    struct subscriber subscriber;
    weir_waiter remote;
    bool left;
};

static void on_task_end(weir_waiter *task) {
    struct shared_run *run = (struct shared_run *)task->link.owner;
    run->failure = task->error;
    weir__run_conclude(run);
}

static void run_turn(weir_node *node) {
    weir__run_obey((struct shared_run *)node);
}

static void run_destroy(struct shared_run *run) {
    if (!run->failure)
        type_drop(run->node.desc->type, run->value, 1);
}

static void memo_step(weir_node *node) {
    struct memo_subscriber *self = (struct memo_subscriber *)node;
    const struct shared_run *run = self->subscriber.run;
    if (!run || self->left)
        weir_end(node, self->left ? CANCELLED : self->remote.error);
    else if (run->failure)
        weir_end(node, weir_error_ref(run->failure));
    else
        weir_end(node, weir__outcome(type_copy(node->desc->type, weir_out(node), run->value, 1)));
}

static void start_run(struct shared_run *run) {
    weir_waiter *task = &((struct memo_run *)run)->task;
    run->started = true;
    task->on_end = on_task_end;
    if (weir_begin(&run->node, task, weir_task_input(run->node.desc, 0), run->value))
        on_task_end(task);
}

static void memo_start(weir_node *node) {
    struct memo_subscriber *self = (struct memo_subscriber *)node;
    weir_loop *home;
    enum admission admission = weir__subscribe(&self->subscriber, &home);
    if (admission == REFUSED) {
        weir_end(node, weir__error_take(&weir__this.error));
        return;
    }
    if (admission == JOINED && is_attached(&self->subscriber) && !self->subscriber.run->started)
        start_run(self->subscriber.run);
    if (admission == JOINED
            ? !is_attached(&self->subscriber)
            : weir_begin_made(node, &self->remote, weir_on(home, desc_ref(node->desc)),
                              node->desc->type, weir_out(node)))
        memo_step(node);
}

static void memo_cancel(weir_node *node) {
    ((struct memo_subscriber *)node)->left = weir__subscriber_cancel((struct subscriber *)node);
}

static const struct publisher_kind memo_kind = {{.size = sizeof(struct memo_subscriber),
                                                 .start = memo_start,
                                                 .step = memo_step,
                                                 .cancel = memo_cancel,
                                                 .destroy = weir__subscriber_destroy,
                                                 .inspect = weir__subscriber_inspect,
                                                 .release = weir__publisher_release},
                                                sizeof(struct memo_run),
                                                run_turn,
                                                run_destroy};

weir_task *weir_memo(weir_task *task) {
    struct publisher draft = {
        .desc = {DRAFT(memo_kind.subscriber, "weir_memo", type_of(task)), OVER(task)}};
    return weir_task_new(&draft.desc, sizeof draft);
}
