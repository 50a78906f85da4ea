/* A channel as the source of a flow, and as its end. */
#include "rs/channel.h"
#include "rs/flow.h"

struct receiver_flow {
    weir_node node;
    struct wait wait;
    bool drained;
};

static weir_channel *channel_of(const weir_node *node) {
    return (weir_channel *)desc_input(node->desc, node->desc->input_count - 1);
}

static weir_state from_state(const weir_node *node) {
    const struct receiver_flow *self = (const struct receiver_flow *)node;
    return self->drained ? WEIR_DONE : self->wait.served.due ? WEIR_WAIT : WEIR_MORE;
}

/* If the channel is empty, wait for an item, or end as it did. */
static void from_step(weir_node *node) {
    struct receiver_flow *self = (struct receiver_flow *)node;
    weir_channel *channel = channel_of(node);
    if (from_state(node) != WEIR_MORE || node->dismissing)
        return;
    take_lock(&channel->port.lock);
    bool empty = channel_is_empty(channel);
    self->drained = empty && channel->closed;
    if (empty && !channel->closed) {
        wait_init(&self->wait, node, NULL, NULL);
        wait_enlist(&self->wait, &channel->flows, &self->wait.place);
    }
    drop_lock(&channel->port.lock);
    if (self->drained && channel->failure)
        weir_node_fail(node, weir_error_ref(channel->failure));
}

static weir_state from_pull(weir_node *node) {
    weir_channel *channel = channel_of(node);
    void (*drop)(void *, size_t) = node->desc->type->drop;
    void *item = weir_scratch(node);
    struct per_item to = per_item_for(node);
    size_t given = 0, wanted = node->demand;
    unsigned end = ring_end(&channel->ring);
    for (bool more = true; more && given < wanted && channel_take(channel, end, item); given++) {
        more = per_item_deliver(&to, item);
        if (unlikely(drop))
            drop(item, 1);
    }
    spend_demand(node, given);
    channel_made_room(channel);
    /* In a steady stream, let a few items gather: each look at the ring slows the senders. */
    if (given > 1 && given < wanted && !node->closing)
        weir__loop_linger(node->loop, NULL, NULL);
    if (ring_count(&channel->ring) == 0)
        from_step(node);
    return from_state(node);
}

static void from_close(weir_node *node) {
    struct wait *wait = &((struct receiver_flow *)node)->wait;
    if (wait->served.due)
        weir__port_withdraw(&channel_of(node)->port, wait, &wait->place);
}

static void inspect_channel(const weir_node *node, weir_status *status) {
    status->held = ring_count(&channel_of(node)->ring);
    status->capacity = channel_of(node)->capacity;
    status->waits_for = node->pins ? "an item of its channel" : NULL;
}

static const weir_kind from_kind = {.size = sizeof(struct receiver_flow),
                                    .inspect = inspect_channel,
                                    .start = from_step,
                                    .step = from_step,
                                    .cancel = weir_fail_cancelled,
                                    .pull = from_pull,
                                    .state = from_state,
                                    .close = from_close};

weir_flow *weir_from_channel(weir_channel *channel) {
    weir_task *port = port_take(channel, "weir_from_channel");
    weir_desc draft = {DRAFT(from_kind, "weir_from_channel", port->desc.type), OVER(port),
                       .scratch = slot_size(port->desc.type)};
    return weir_flow_new(&draft, sizeof draft);
}

struct feeder {
    weir_node node;
    weir_reader reader;
    weir_waiter send;
    weir_pace pace;
};

static void feed(struct feeder *feeder, const void *item) {
    weir_node *node = &feeder->node;
    int result = weir__channel_offer(channel_of(node), item);
    if (result == WEIR_EFULL)
        weir_begin_made(node, &feeder->send, weir_channel_send(channel_of(node), item),
                        &weir_void_type, feeder);
    else
        weir_try(node, result);
}

static bool can_feed(struct feeder *feeder) {
    if (feeder->send.error)
        weir_node_fail(&feeder->node, weir__error_take(&feeder->send.error));
    return !feeder->send.link.child && !feeder->node.failure &&
           weir_reader_state(&feeder->reader) == WEIR_MORE;
}

static void into_step(weir_node *node) {
    struct feeder *feeder = (struct feeder *)node;
    weir_pace_begin(&feeder->pace);
    while (can_feed(feeder) && weir_pace_next(&feeder->pace, node)) {
        for (size_t left = feeder->pace.batch; left && can_feed(feeder); left--) {
            const void *item = weir_reader_peek(&feeder->reader);
            if (item)
                feed(feeder, item);
            else
                weir_reader_pass_failure(&feeder->reader);
            weir_queue_drop(&feeder->reader.held, item != NULL);
        }
    }
    if (!can_feed(feeder) && !node->children)
        weir_end(node, NULL);
}

static void into_start(weir_node *node) {
    weir_reader_open(node, &((struct feeder *)node)->reader, weir_flow_input(node->desc, 0));
    schedule(node);
}

static void into_destroy(weir_node *node) {
    weir_reader_clear(&((struct feeder *)node)->reader);
}

static const weir_kind into_kind = {.size = sizeof(struct feeder),
                                    .inspect = inspect_channel,
                                    .start = into_start,
                                    .step = into_step,
                                    .destroy = into_destroy};

weir_task *weir_into_channel(weir_flow *in, weir_channel *channel) {
    const void *inputs[] = {in, port_take(channel, "weir_into_channel")};
    weir_desc draft = {DRAFT(into_kind, "weir_into_channel", &weir_void_type),
                       .inputs = (const void *)inputs, .input_count = 2};
    weir_need_inputs_of(&draft, type_of(inputs[1]));
    return weir_task_new(&draft, sizeof draft);
}
