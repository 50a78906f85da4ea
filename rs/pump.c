/* The producer's side of a boundary. It asks only for as many items as its chunk has room for. */
#include "rs/pipe.h"

struct pump {
    struct stage stage;
    struct pipe *pipe;
    const weir_type *type;
    char *chunk;            /* being filled; NULL if there was no spare one */
    size_t before;          /* how many items were published before that */
    struct landing landing; /* in that */
    struct weir_sink sink;
    weir_pace pace;
};

static void keep_failure(weir_input *input, weir_error *error) {
    weir__error_merge(&((struct pump *)input->link.owner)->pipe->failure, error);
}

static size_t filled(const struct pump *pump) {
    return pump->pipe->published - pump->before;
}

static bool add_items(weir_input *input, const void *items, size_t n) {
    struct pump *pump = WEIR_CONTAINER(input, struct pump, stage.input);
    int result = type_copy(pump->type, pump->chunk + filled(pump) * pump->type->size, items, n);
    if (unlikely(result < 0)) {
        keep_failure(input, weir_catch(result));
        return false;
    }
    landing_publish(&pump->landing, pump->pipe->published + n);
    return true;
}

static bool find_room(struct pump *pump) {
    struct pipe *pipe = pump->pipe;
    if (pump->chunk || !(pump->chunk = ring_get_spsc(&pipe->spare)))
        return pump->chunk;
    prefetch_chunk(pump->chunk, pipe->chunk_items * pump->type->size, true);
    return true;
}

static void seal(struct pump *pump) {
    ring_put_spsc(&pump->pipe->sealed, pump->chunk);
    pump->chunk = NULL;
    pump->before = pump->pipe->published;
    full_fence();
    bell_ring(&pump->pipe->consumer, CHUNK_SEALED);
}

static void produce(struct pump *pump) {
    struct pipe *pipe = pump->pipe;
    weir_input *input = &pump->stage.input;
    weir_pace_begin(&pump->pace);
    while (input->state == WEIR_MORE && !load_relaxed(&pipe->abandoned) && find_room(pump) &&
           weir_pace_next(&pump->pace, &pump->stage.node)) {
        pump->landing.next = pump->chunk + filled(pump) * pump->type->size;
        weir_request(input, min_size(pump->pace.batch, pipe->chunk_items - filled(pump)));
        if (filled(pump) == pipe->chunk_items)
            seal(pump);
    }
}

static void pump_step(weir_node *node) {
    struct pump *pump = (struct pump *)node;
    struct pipe *pipe = pump->pipe;
    weir_input *input = &pump->stage.input;
    bell_disarm(&pipe->producer);
    /* A consumer that waits with no timer must be seen from the first item on. */
    store_relaxed(&pipe->producing, true);
    full_fence();
    produce(pump);

    bool starved = input->state == WEIR_MORE && !pump->chunk;
    store_release(&pipe->producing, false);
    if (input->state != WEIR_DONE)
        bell_arm(&pipe->producer, node, starved ? ROOM_MADE | ABANDONED : ABANDONED);
    full_fence();
    if (filled(pump))
        bell_ring(&pipe->consumer, CHUNK_SEALED);
    if (unlikely(load_relaxed(&pipe->stopping)) && exchange(&pipe->stopping, false))
        weir__stop(input);
    if (load_relaxed(&pipe->abandoned))
        weir_abandon(input);
    else if (starved && ring_count(&pipe->spare))
        schedule(node);
    if (input->state == WEIR_DONE && !node->pins) {
        pipe->cut_short = node->cut_short;
        weir_end(node, NULL);
    }
}

static void pump_start(weir_node *node) {
    struct pump *pump = (struct pump *)node;
    pump->type = input_type(node);
    pump->pipe = node->desc->ctx;
    pump->landing =
        (struct landing){NULL, &pump->pipe->published, &pump->pipe->consumer, ITEM_ADDED};
    pump->sink.landing = &pump->landing;
    pump->stage.input =
        (weir_input){.on_next = add_items, .on_failure = keep_failure, .sink = &pump->sink};
    weir_open(node, &pump->stage.input, weir_flow_input(node->desc, 0));
    schedule(node);
}

static void pump_inspect(const weir_node *node, weir_status *status) {
    (void)node;
    status->is_plumbing = true;
}

static const weir_kind pump_kind = {
    .size = sizeof(struct pump), .inspect = pump_inspect, .start = pump_start, .step = pump_step};

weir_task *weir__pump(weir_flow *flow, struct pipe *pipe) {
    weir_desc draft = {DRAFT(pump_kind, "weir_flow_on", &weir_void_type), OVER(flow), .ctx = pipe};
    return weir_task_new(&draft, sizeof draft);
}
