/*
 * A chain of lazy stages between a gate and a collector.
 *
 * one-per-take: the gate lets an item in only for a take that finds no output left over.
 * run-dry:      the stages are pulled until the gate turns a request away, so none keeps output.
 */
#include <weir/stage.h>

#include "rs/flow.h"

struct collector {
    struct stage stage;
    weir_queue made;
    bool pulling, admits, is_dry;
};

struct gate {
    struct stage stage;
    struct collector *collector;
};

static bool collect(weir_input *input, const void *items, size_t n) {
    struct collector *self = (struct collector *)input->link.owner;
    return weir_try(&self->stage.node, weir_queue_push(&self->made, items, n)) >= 0;
}

static void run_dry(weir_node *node) {
    struct collector *self = (struct collector *)node;
    self->pulling = true;
    for (self->is_dry = false; !self->is_dry && self->stage.input.state == WEIR_MORE;)
        weir_request(&self->stage.input, 1);
    self->pulling = false;
}

/* It may be a flush, which needs no take. */
static void on_stages_ready(weir_input *input) {
    schedule(input->link.owner);
    announce(input->link.owner);
}

static void collector_start(weir_node *node) {
    struct collector *self = (struct collector *)node;
    self->made.type = node->desc->type;
    self->stage.input = (weir_input){.on_next = collect, .on_ready = on_stages_ready};
    weir_open(node, &self->stage.input, weir_flow_input(node->desc, 0));
}

static weir_state collector_state(const weir_node *node) {
    const struct collector *self = (const struct collector *)node;
    return self->made.count ? WEIR_MORE : weir_state_of(&self->stage.input);
}

static weir_state collector_pull(weir_node *node) {
    struct collector *self = (struct collector *)node;
    size_t takes = node->demand;
    run_dry(node);
    weir_deliver_queue(node, &self->made);
    for (; takes && node->demand && self->stage.input.state == WEIR_MORE; takes--) {
        self->admits = true;
        run_dry(node);
        self->admits = false;
        weir_deliver_queue(node, &self->made);
    }
    return collector_state(node);
}

static void collector_destroy(weir_node *node) {
    weir_queue_free(&((struct collector *)node)->made);
}

static const weir_kind collector_kind = {.size = sizeof(struct collector),
                                         .start = collector_start,
                                         .step = run_dry,
                                         .destroy = collector_destroy,
                                         .pull = collector_pull,
                                         .state = collector_state,
                                         .holds = true};

static void refuse_stages(weir_node *gate) {
    weir_node_fail(gate, weir__error(WEIR_EINVAL, "weir_eduction: its stages must all be lazy"));
}

static void gate_start(weir_node *node) {
    weir_node *above = node;
    while (above->parent && above->kind != &collector_kind)
        above = above->parent->owner;
    if (above->kind != &collector_kind) {
        refuse_stages(node);
        return;
    }
    ((struct gate *)node)->collector = (struct collector *)above;
    weir__pass_start(node);
}

static weir_state gate_pull(weir_node *node) {
    struct gate *gate = (struct gate *)node;
    struct collector *collector = gate->collector;
    collector->is_dry = !collector->admits;
    collector->admits = false;
    if (!collector->pulling)
        refuse_stages(node);
    else if (!collector->is_dry)
        weir_request(&gate->stage.input, 1);
    return weir_state_of(&gate->stage.input);
}

static const weir_kind gate_kind = {
    .size = sizeof(struct gate), .start = gate_start, .pull = gate_pull};

/* Pulling the stages dry ends only at the gate, so there must be nothing else to pull from. */
static bool leads_to(const weir_desc *stages, const weir_flow *gate) {
    while (stages && stages != &gate->desc && stages->input_count == 1)
        stages = desc_input(stages, 0);
    return stages == &gate->desc;
}

weir_flow *weir_eduction(weir_flow *in, weir_stages_fn *stages, void *ctx) {
    weir_desc entrance = {DRAFT(gate_kind, "weir_eduction", type_of(in)), OVER(in)};
    weir_need(&entrance, stages, "a function");
    weir_flow *gate = weir_flow_new(&entrance, sizeof entrance);
    if (gate->desc.fault)
        return gate;
    weir_flow *chain = stages(ctx, desc_ref(gate));
    weir_desc draft = {DRAFT(collector_kind, "weir_eduction", type_of(chain)), OVER(chain)};
    weir_need(&draft, leads_to((weir_desc *)chain, gate),
              "a chain of stages on the flow that it gave");
    desc_unref(gate);
    return weir_flow_new(&draft, sizeof draft);
}
