/* A permit goes straight to the first waiter, so a newcomer cannot overtake it. */
#include "lib/port/port.h"
#include "lib/task/wrap.h"

static bool acquire_begin(const weir_desc *desc, struct wait *wait) {
    struct port *port = port_of(desc);
    take_lock(&port->lock);
    bool available = port->permits > 0;
    if (available) {
        port->permits--;
        port_lend(port, wait);
    } else {
        port_enlist_taker(port, wait);
    }
    drop_lock(&port->lock);
    return available;
}

int weir_sem_release(weir_sem *sem) {
    struct port *port = (struct port *)sem;
    if (!port)
        return weir__port_refuse("weir_sem_release");
    take_lock(&port->lock);
    struct wait *taker = port_next_taker(port);
    if (taker)
        port_lend(port, taker);
    else
        port->permits += port->permits < SIZE_MAX;
    drop_lock(&port->lock);
    if (taker)
        weir_wake(&taker->served);
    return 0;
}

static int give_permit_back(const weir_waiter *waiter) {
    return weir_sem_release((weir_sem *)waiter->lender);
}

static const struct wait_kind acquire_kind = {
    {WAIT_TASK, .give_back = give_permit_back}, acquire_begin, .cancel = weir__port_cancel_taker};

weir_sem *weir_sem_new(size_t permits) {
    struct port *port =
        weir__port_new(&acquire_kind.task, "weir_sem", &weir_void_type, sizeof *port, 0);
    if (port)
        port->permits = permits;
    return (weir_sem *)port;
}

DEFINE_COUNTING(weir_sem)

weir_task *weir_sem_acquire(weir_sem *sem) {
    return port_take(sem, "weir_sem_acquire");
}

static void holding_step(weir_node *node) {
    struct wrap *wrap = (struct wrap *)node;
    if (!wrap->second && !wrap->child.error) {
        wrap->second = true;
        wrap_begin(wrap, weir_task_input(node->desc, 1), weir_out(node));
        return;
    }
    if (wrap->second)
        weir_sem_release((weir_sem *)weir_task_input(node->desc, 0));
    weir__end_as(node, &wrap->child);
}

static const weir_kind holding_kind = {
    .size = sizeof(struct wrap), .start = weir__wrap_start, .step = holding_step};

weir_task *weir_holding(weir_sem *sem, weir_task *task) {
    weir_task *inputs[] = {port_take(sem, "weir_holding"), task};
    weir_desc draft = {DRAFT(holding_kind, "weir_holding", type_of(task)),
                       .inputs = (const void *)inputs, .input_count = 2};
    return weir_task_new(&draft, sizeof draft);
}
