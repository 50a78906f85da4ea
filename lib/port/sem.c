/* A permit goes straight to the first waiter, so a newcomer cannot overtake it. */
#include "lib/port/port.h"
#include "lib/task/wrap.h"

static void acquire_start(weir_node *node) {
    struct port *port = port_of(node->desc);
    take_lock(&port->lock);
    bool available = port->permits > 0;
    if (available) {
        port->permits--;
        port_lend(port, node);
    } else {
        port_enlist_taker(port, node);
    }
    drop_lock(&port->lock);
    if (available)
        weir_end(node, NULL);
}

int weir_sem_release(weir_sem *sem) {
    struct port *port = (struct port *)sem;
    if (!port)
        return weir__port_refuse("weir_sem_release");
    take_lock(&port->lock);
    struct port_wait *taker = port_next_taker(port);
    if (taker)
        port_lend(port, &taker->node);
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

static const weir_kind acquire_kind = {.size = sizeof(struct port_wait),
                                       .start = acquire_start,
                                       .step = weir__port_end_wait,
                                       .cancel = weir__port_cancel_taker,
                                       .give_back = give_permit_back};

weir_sem *weir_sem_new(size_t permits) {
    struct port *port = weir__port_new(&acquire_kind, "weir_sem", &weir_void_type, sizeof *port, 0);
    if (port)
        port->permits = permits;
    return (weir_sem *)port;
}

DEFINE_COUNTING(weir_sem)

weir_task *weir_sem_acquire(weir_sem *sem) {
    return weir__port_take(sem, "weir_sem_acquire");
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
    weir_task *inputs[] = {weir__port_take(sem, "weir_holding"), task};
    weir_desc draft = {DRAFT(holding_kind, "weir_holding", type_of(task)),
                       .inputs = (const void *)inputs, .input_count = 2};
    return weir_task_new(&draft, sizeof draft);
}
