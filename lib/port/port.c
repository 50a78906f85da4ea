#include "lib/port/port.h"

#include <weir/task.h>

struct port *weir__port_new(const weir_kind *kind, const char *name, const weir_type *type,
                            size_t size, size_t extra) {
    if (weir__type_check(name, type) < 0)
        return NULL;
    struct port *port = weir__alloc(size + extra);
    if (!port) {
        weir__no_memory();
        return NULL;
    }
    memset(port, 0, size);
    port->take = (weir_desc){DRAFT(*kind, name, type), .traits = leaf_if_plain(type), .refs = 1,
                             .size = size + extra};
    list_init(&port->takers);
    list_init(&port->items);
    return port;
}

COLD int weir__port_refuse(const char *name) {
    return weir_fail(WEIR_EINVAL, "%s: needs a port, and a value if it takes one", name);
}

weir_task *weir__port_take(void *port, const char *name) {
    if (likely(port))
        return desc_ref(port);
    return (weir_task *)weir__desc_faulty(NULL, weir_catch(weir__port_refuse(name)));
}

void weir__port_withdraw(struct port *port, struct port_wait *wait, weir_list *place) {
    take_lock(&port->lock);
    wait->withdrawn = list_leave(place);
    drop_lock(&port->lock);
    if (wait->withdrawn) {
        weir_wakeup_withdraw(&wait->served);
        schedule(&wait->node);
    }
}

void weir__port_cancel_taker(weir_node *node) {
    struct port_wait *wait = (struct port_wait *)node;
    weir__port_withdraw(port_of(node->desc), wait, &wait->place);
}

void weir__port_end_wait(weir_node *node) {
    weir_end(node, ((struct port_wait *)node)->withdrawn ? CANCELLED : NULL);
}

struct port_wait *weir__port_serve_all(weir_list *waiters, struct port_wait *chain) {
    while (!list_empty(waiters)) {
        struct port_wait *last = WEIR_CONTAINER(waiters->prev, struct port_wait, place);
        list_remove(&last->place);
        last->next_served = chain;
        chain = last;
    }
    return chain;
}

void weir__port_wake_all(struct port_wait *chain) {
    for (struct port_wait *next; chain; chain = next) {
        next = chain->next_served;
        weir_wake(&chain->served);
    }
}
