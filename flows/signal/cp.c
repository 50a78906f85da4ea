/*
 * A cp keeps a cell for each flow that its body tracked, in the order of the last run.
 *
 * in-order: a take reads them in that order only until one has changed. The body is pure, so it
 *           would have reached that one; those after it are read only if it reaches them again.
 * late-drop: what a run did not reach is abandoned after that run, so a signal that is still needed
 *           by another path keeps running.
 */
#include <weir/table.h>

#include "flows/signal/cell.h"

/* Up to this many inputs are searched one by one. */
enum {
    FEW = 8
};

struct cp_flow {
    weir_desc desc;
    weir_cp_fn *body;
};

struct tracked {
    struct feed feed;
    weir_error *failure;
    bool is_running, dropped;
    weir_list place;
    weir_flow *flow;
    uint64_t reached_in; /* which run */
    struct cell cell;
    _Alignas(WEIR_MAX_ALIGN) char storage[];
};

struct weir_tracker {
    weir_node node;
    struct weir__tap tap;
    weir_table index; /* from flow to struct tracked, once there are more than a FEW */
    size_t count, running;
    struct weir__vertex vertex;
    uint64_t marks; /* not 0 if a cell has been marked since the refresh began */
    weir_list tracked;
    weir_list *expected; /* during a run: those before it have been reached, and the rest not */
    uint64_t run;
    bool met_cycle, has_result;
    bool starved; /* the run met an input that has no value yet */
};

static struct tracked *tracked_at(const weir_list *place) {
    return WEIR_CONTAINER(place, struct tracked, place);
}

static weir_tracker *tracker_of(const struct tracked *tracked) {
    return (weir_tracker *)tracked->feed.input.link.owner;
}

static void recount(struct tracked *tracked) {
    bool is_running = !tracked->dropped && tracked->feed.input.link.child;
    tracker_of(tracked)->running += (size_t)is_running - tracked->is_running;
    tracked->is_running = is_running;
}

static void retire_if_ended(weir_tracker *tracker) {
    if (unlikely(!tracker->running))
        weir__vertex_end(&tracker->vertex);
}

static void tracked_free(struct tracked *tracked) {
    cell_drop(&tracked->cell);
    weir_error_unref(tracked->failure);
    desc_unref(tracked->flow);
    weir__free(tracked, sizeof *tracked + cell_storage(tracked->feed.type));
}

static void on_tracked_done(weir_input *input) {
    struct tracked *tracked = (struct tracked *)input;
    recount(tracked);
    if (tracked->dropped)
        tracked_free(tracked);
    else
        retire_if_ended(tracker_of(tracked));
}

static void on_tracked_failure(weir_input *input, weir_error *error) {
    ((struct tracked *)input)->failure = error;
    ((weir_tracker *)input->link.owner)->met_cycle |= weir_error_code(error) == WEIR_ECYCLE;
}

/* A failure counts as a new item. */
static ALWAYS_INLINE enum cell_news read_tracked(struct tracked *tracked) {
    struct cell *cell = &tracked->cell;
    if (!cell->marked)
        return NO_ITEM;
    if (cell_catch_up(cell))
        return cell_take(cell);
    enum cell_news news = weir__cell_request(cell);
    recount(tracked);
    return tracked->failure ? NEW_ITEM : news;
}

static void drop_tracked(weir_tracker *tracker, struct tracked *tracked) {
    list_remove(&tracked->place);
    weir_table_remove(&tracker->index, (const void *)&tracked->flow);
    tracker->count--;
    tracked->dropped = true;
    recount(tracked);
    weir_abandon(&tracked->feed.input);
    if (!tracked->feed.input.link.child)
        tracked_free(tracked);
}

static bool add_to_index(weir_tracker *tracker, struct tracked *tracked) {
    struct tracked **entry =
        (struct tracked **)weir_table_put(&tracker->index, (const void *)&tracked->flow);
    if (entry)
        *entry = tracked;
    return entry;
}

/* The index is empty or complete. If there is no memory for it, searching is only slower. */
static void keep_index(weir_tracker *tracker, struct tracked *added) {
    bool complete = true;
    if (tracker->index.count) {
        complete = add_to_index(tracker, added);
    } else if (tracker->count > FEW) {
        LIST_EACH(place, &tracker->tracked) {
            complete &= add_to_index(tracker, tracked_at(place));
        }
    }
    if (!complete)
        weir_table_drop(&tracker->index);
}

static struct tracked *find(const weir_tracker *tracker, const weir_flow *flow) {
    if (tracker->index.count) {
        struct tracked **entry =
            (struct tracked **)weir_table_get(&tracker->index, (const void *)&flow);
        return entry ? *entry : NULL;
    }
    LIST_EACH(place, &tracker->tracked) {
        if (tracked_at(place)->flow == flow)
            return tracked_at(place);
    }
    return NULL;
}

static struct tracked *start_tracking(weir_tracker *tracker, weir_flow *flow) {
    struct tracked *tracked = weir__new(sizeof *tracked + cell_storage(flow->desc.type));
    if (!tracked)
        return NULL;
    tracked->feed.input =
        (weir_input){.on_done = on_tracked_done, .on_failure = on_tracked_failure};
    tracked->flow = desc_ref(flow);
    list_insert(tracker->expected, &tracked->place);
    tracker->count++;
    keep_index(tracker, tracked);
    weir__cell_open(&tracked->cell, &tracked->feed, tracked->storage, &tracker->vertex, flow);
    recount(tracked);
    return tracked;
}

/* NULL if memory ran out. */
static struct tracked *reach(weir_tracker *tracker, weir_flow *flow) {
    weir_list *expected = tracker->expected;
    struct tracked *tracked;
    if (likely(expected != &tracker->tracked && tracked_at(expected)->flow == flow)) {
        tracked = tracked_at(expected);
        tracker->expected = expected->next;
    } else if (!(tracked = find(tracker, flow))) {
        tracked = start_tracking(tracker, flow);
    } else if (tracked->reached_in != tracker->run) {
        list_remove(&tracked->place);
        list_insert(expected, &tracked->place);
    }
    return tracked;
}

static COLD int refuse(const weir_flow *flow, size_t out_size) {
    if (!flow)
        return weir_fail(WEIR_EINVAL, "weir_track: the flow is NULL");
    const weir_desc *desc = &flow->desc;
    if (desc->fault)
        return weir_throw(weir_error_ref(desc->fault));
    if (!(desc->traits & WEIR_CONTINUOUS))
        return weir_fail(WEIR_EINVAL, "weir_track: %s " NOT_CONTINUOUS, desc->name);
    return weir_fail(WEIR_ETYPE, "weir_track: out has %zu bytes, but %s gives %s, of %zu", out_size,
                     desc->name, desc->type->name, desc->type->size);
}

int weir_track_sized(weir_tracker *tracker, weir_flow *flow, void *out, size_t out_size) {
    if (unlikely(!tracker || weir__this.loop != tracker->node.loop || !tracker->expected))
        return weir_fail(WEIR_EINVAL,
                         "weir_track: called outside the body that was given this tracker");
    if (unlikely(!traits_of(flow, WEIR_CONTINUOUS) ||
                 (out && out_size != flow->desc.type->size && out_size != WEIR_UNSIZED)))
        return refuse(flow, out_size);
    /* A cancelled signal would start afresh, out of step with the run that this one has read. */
    if (unlikely(tracker->node.cancelled) && !find(tracker, flow))
        return weir_throw(CANCELLED);
    struct tracked *tracked = reach(tracker, flow);
    if (unlikely(!tracked))
        return WEIR_ENOMEM;
    if (tracked->reached_in != tracker->run) {
        tracked->reached_in = tracker->run;
        read_tracked(tracked);
    }
    if (unlikely(!tracked->cell.from) && tracked->failure)
        return weir_throw(weir_error_ref(tracked->failure));
    if (unlikely(!tracked->cell.has_value)) {
        tracker->starved = tracked->is_running;
        return weir_fail(WEIR_EEMPTY, "weir_track: %s has given no value", flow->desc.name);
    }
    if (out)
        move_value(out, tracked->cell.value, flow->desc.type->size);
    return 0;
}

static enum cell_news read_until_changed(weir_tracker *tracker) {
    enum cell_news most = tracker->run ? NO_ITEM : NEW_ITEM;
    for (weir_list *place = tracker->tracked.next; most != NEW_ITEM && place != &tracker->tracked;
         place = place->next) {
        enum cell_news news = read_tracked(tracked_at(place));
        most = news > most ? news : most;
    }
    return most;
}

static void drop_result(weir_tracker *tracker) {
    if (tracker->has_result)
        type_drop(tracker->node.desc->type, weir_scratch(&tracker->node), 1);
    tracker->has_result = false;
}

/* What the run did not reach; and what closed a cycle, which may be gone by the next run. */
static void drop_unneeded(weir_tracker *tracker) {
    weir_list *place = tracker->met_cycle ? tracker->tracked.next : tracker->expected;
    tracker->met_cycle = false;
    while (place != &tracker->tracked) {
        struct tracked *tracked = tracked_at(place);
        place = place->next;
        if (tracked->reached_in != tracker->run || weir_error_code(tracked->failure) == WEIR_ECYCLE)
            drop_tracked(tracker, tracked);
    }
}

static void run_body(weir_tracker *tracker) {
    weir_node *node = &tracker->node;
    drop_result(tracker);
    tracker->run++;
    tracker->starved = false;
    tracker->expected = tracker->tracked.next;
    int result = DESC_OF(node, struct cp_flow)->body(tracker, node->desc->ctx, weir_scratch(node));
    weir_error *error = weir__outcome(result);
    drop_unneeded(tracker);
    tracker->expected = NULL;
    if (likely(!error))
        tracker->has_result = true;
    else if (tracker->starved && result == WEIR_EEMPTY)
        weir_error_unref(error);
    else
        weir_node_fail(node, error);
}

static bool any_is_marked(const weir_tracker *tracker) {
    LIST_EACH(place, &tracker->tracked) {
        if (tracked_at(place)->cell.marked)
            return true;
    }
    return false;
}

/* A run that gave no result has dropped the last, which someone may have yet to take. */
static bool refresh(struct weir__vertex *vertex) {
    weir_tracker *tracker = WEIR_CONTAINER(vertex, weir_tracker, vertex);
    tracker->marks = 0;
    enum cell_news news = read_until_changed(tracker);
    if (news == NEW_ITEM)
        run_body(tracker);
    if (likely(tracker->has_result)) {
        vertex->version += news != NO_ITEM;
    } else {
        weir__vertex_retire(vertex);
        tracker->tap.given = vertex->version;
    }
    retire_if_ended(tracker);
    return unlikely(tracker->marks) && any_is_marked(tracker);
}

static weir_state cp_state(const weir_node *node) {
    const weir_tracker *tracker = (const weir_tracker *)node;
    if (vertex_is_ready(&tracker->vertex, &tracker->tap))
        return WEIR_MORE;
    return tracker->running ? WEIR_WAIT : WEIR_DONE;
}

static weir_state cp_pull(weir_node *node) {
    weir_tracker *tracker = (weir_tracker *)node;
    vertex_give(&tracker->vertex, &tracker->tap);
    return cp_state(node);
}

static void cp_start(weir_node *node) {
    weir_tracker *tracker = (weir_tracker *)node;
    list_init(&tracker->tracked);
    tracker->index = (weir_table)WEIR_TABLE(&weir_ptr_type, &weir_ptr_type);
    tracker->vertex = (struct weir__vertex){.stale = true,
                                            .value = weir_scratch(node),
                                            .marks = &tracker->marks,
                                            .refresh = refresh,
                                            .node = node};
}

static struct weir__vertex *cp_vertex(weir_node *node, struct weir__tap **tap) {
    *tap = &((weir_tracker *)node)->tap;
    return &((weir_tracker *)node)->vertex;
}

static void retire(weir_node *node) {
    weir__vertex_retire(&((weir_tracker *)node)->vertex);
}

static void cp_destroy(weir_node *node) {
    weir_tracker *tracker = (weir_tracker *)node;
    for (weir_list *place; (place = list_pop(&tracker->tracked));)
        tracked_free(tracked_at(place));
    weir_table_drop(&tracker->index);
    drop_result(tracker);
}

static const weir_kind cp_kind = {.size = sizeof(weir_tracker),
                                  .start = cp_start,
                                  .cancel = retire,
                                  .destroy = cp_destroy,
                                  .pull = cp_pull,
                                  .state = cp_state,
                                  .vertex = cp_vertex,
                                  .close = retire};

weir_flow *weir_cp(const weir_type *type, weir_cp_fn *body, void *ctx) {
    struct cp_flow draft = {{DRAFT(cp_kind, "weir_cp", type), .ctx = ctx,
                             .scratch = slot_size(type), .traits = WEIR_CONTINUOUS},
                            body};
    weir_need(&draft.desc, body, "a body");
    return weir_flow_new(&draft.desc, sizeof draft);
}
