/* `bound` is set once, under the lock, and each reader copies from it on its own loop. */
#include "lib/port/port.h"

static void deref_step(weir_node *node) {
    if (((struct port_wait *)node)->withdrawn) {
        weir_end(node, CANCELLED);
        return;
    }
    void *value = box_value(port_of(node->desc)->bound);
    weir_end(node, weir__outcome(type_copy(node->desc->type, weir_out(node), value, 1)));
}

static void deref_start(weir_node *node) {
    struct port *port = port_of(node->desc);
    take_lock(&port->lock);
    bool bound = port->bound;
    if (!bound)
        port_enlist_taker(port, node);
    drop_lock(&port->lock);
    if (bound)
        deref_step(node);
}

static void dfv_release(weir_desc *desc) {
    weir_handle_unref(port_of(desc)->bound);
}

static const weir_kind deref_kind = {.size = sizeof(struct port_wait),
                                     .start = deref_start,
                                     .step = deref_step,
                                     .cancel = weir__port_cancel_taker,
                                     .release = dfv_release};

weir_dfv *weir_dfv_new(const weir_type *type) {
    return (weir_dfv *)weir__port_new(&deref_kind, "weir_dfv", type, sizeof(struct port), 0);
}

DEFINE_COUNTING(weir_dfv)

int weir_dfv_assign(weir_dfv *dfv, const void *value) {
    struct port *port = (struct port *)dfv;
    if (!port || (!value && port->take.type->size))
        return weir__port_refuse("weir_dfv_assign");
    weir_handle *box = weir__box(port->take.type, value);
    if (!box)
        return weir_error_code(weir__this.error);
    take_lock(&port->lock);
    bool first = !port->bound;
    if (first)
        port->bound = box;
    struct port_wait *readers = weir__port_serve_all(&port->takers, NULL);
    drop_lock(&port->lock);
    weir__port_wake_all(readers);
    if (!first)
        weir_handle_unref(box);
    return first;
}

weir_task *weir_dfv_deref(weir_dfv *dfv) {
    return weir__port_take(dfv, "weir_dfv_deref");
}
