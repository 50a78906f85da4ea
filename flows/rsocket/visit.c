/*
 * Reaching a connection from any loop. From another than its own, a run is a *visitor*, which works
 * through a boundary; the driver waits for those to leave, so that its loop is there for them.
 *
 * `visitors` counts in twos, and its low bit says that the connection has closed. Setting that bit
 * publishes the reason. Every change is a read-modify-write, so a visitor is either counted before
 * the close or sees it; and leaving releases, so the driver ends after all that its visitors did.
 */
#include <weir/parallel.h>

#include "flows/rsocket/stream.h"

enum {
    HAS_CLOSED = 1,
    ONE_VISITOR = 2,
    VISITOR_CAPACITY = 64
};

struct visit {
    struct stage stage;
    bool is_visitor;
};

void weir__visits_end(weir_rsocket *self) {
    __atomic_fetch_or(&self->visitors, HAS_CLOSED, __ATOMIC_ACQ_REL);
}

bool weir__visitors_have_left(weir_rsocket *self) {
    bell_arm(&self->left, self->driver, ONE_VISITOR);
    full_fence();
    if (load_acquire(&self->visitors) == HAS_CLOSED)
        bell_disarm(&self->left);
    return !self->driver->pins;
}

static void visit_start(weir_node *node) {
    struct visit *self = (struct visit *)node;
    const struct visit_flow *flow = DESC_OF(node, struct visit_flow);
    weir_rsocket *peer = flow->peer;
    self->is_visitor = node->loop != peer->loop;
    size_t before =
        __atomic_fetch_add(&peer->visitors, self->is_visitor ? ONE_VISITOR : 0, __ATOMIC_ACQ_REL);
    if (before & HAS_CLOSED) {
        weir_error *reason = weir__reason_for(peer, flow->type);
        if (reason)
            weir_node_fail(node, reason);
        return;
    }
    weir_flow *work = flow->make(node->desc, self->is_visitor ? node->loop : NULL);
    self->stage.input = (weir_input){.on_next = weir_pass_items, .on_ready = weir_pass_ready};
    weir_open_made(node, &self->stage.input,
                   self->is_visitor ? weir_flow_on_bounded(peer->loop, work, VISITOR_CAPACITY)
                                    : work,
                   &weir_payload_type);
}

static void visit_destroy(weir_node *node) {
    weir_rsocket *peer = DESC_OF(node, struct visit_flow)->peer;
    if (!((struct visit *)node)->is_visitor)
        return;
    __atomic_fetch_sub(&peer->visitors, ONE_VISITOR, __ATOMIC_ACQ_REL);
    full_fence();
    bell_ring(&peer->left, ONE_VISITOR);
}

static void visit_release(weir_desc *desc) {
    weir__stream_unref(((struct visit_flow *)desc)->stream);
    weir_rsocket_unref(((struct visit_flow *)desc)->peer);
}

static const weir_kind visit_kind = {.size = sizeof(struct visit),
                                     .start = visit_start,
                                     .destroy = visit_destroy,
                                     .release = visit_release,
                                     .pull = weir_pass_demand,
                                     .reopens = true};

weir_flow *weir__visit_new(struct visit_flow *draft) {
    draft->desc.kind = &visit_kind;
    draft->desc.type = &weir_payload_type;
    draft->desc.traits = WEIR_PURE;
    weir_need(&draft->desc, weir_rsocket_ref(draft->peer), "a connection");
    if (draft->stream)
        count_up(&draft->stream->refs);
    return weir_flow_new(&draft->desc, sizeof *draft);
}
