#include "flows/signal/cell.h"

/* Whether the cell's vertex has only now become stale. */
static ALWAYS_INLINE bool mark(struct cell *cell) {
    struct weir__vertex *to = cell->to;
    bool was_stale = to->stale;
    to->marks[cell->index / 64] |= (uint64_t)1 << cell->index % 64;
    cell->marked = to->stale = true;
    return !was_stale;
}

void weir__vertex_spread(struct weir__vertex *vertex) {
    vertex->next_marked = NULL;
    for (struct weir__vertex *last = vertex; vertex; vertex = vertex->next_marked) {
        for (struct cell *cell = vertex->readers; cell; cell = cell->next) {
            if (mark(cell)) {
                last = last->next_marked = cell->to;
                last->next_marked = NULL;
                __builtin_prefetch(last->readers);
            }
        }
        if (unlikely(!vertex->announced)) {
            vertex->announced = true;
            announce(vertex->node);
        }
    }
}

void weir__cell_mark(struct cell *cell) {
    if (mark(cell))
        weir__vertex_spread(cell->to);
}

void weir__cell_wire(struct cell *cell) {
    struct feed *feed = cell->feed;
    weir_node *node = feed->input.link.child;
    struct weir__vertex *from = node->kind->vertex ? node->kind->vertex(node, &feed->tap) : NULL;
    if (!from || from->retired || vertex_is_ready(from, feed->tap) || node->cancelled ||
        node->dismissing)
        return;
    feed->tap->cell = cell;
    cell->from = from;
    cell->seen = from->version;
    feed->place = &from->readers;
    if ((cell->next = from->readers))
        cell->next->feed->place = &cell->next;
    from->readers = cell;
}

void weir__cell_unwire(struct cell *cell) {
    struct feed *feed = cell->feed;
    if ((*feed->place = cell->next))
        cell->next->feed->place = feed->place;
    *feed->tap = (struct weir__tap){.given = cell->seen};
    cell->from = NULL;
}

/* An input that is ready will not announce again. */
void weir__tap_unwire(struct weir__tap *tap) {
    struct cell *cell = tap->cell;
    if (!cell)
        return;
    weir__cell_unwire(cell);
    if (cell->feed->input.state == WEIR_MORE)
        weir__cell_mark(cell);
}

void weir__vertex_unwire(struct weir__vertex *vertex) {
    while (vertex->readers)
        weir__tap_unwire(vertex->readers->feed->tap);
}

void weir__vertex_retire(struct weir__vertex *vertex) {
    vertex->retired = true;
    weir__vertex_unwire(vertex);
}

/* An input that is marked and yet ends unread had nothing new. */
void weir__vertex_end(struct weir__vertex *vertex) {
    if (!vertex->refreshing && !vertex->node->dismissing) {
        for (struct cell *cell = vertex->readers; cell; cell = cell->next)
            if (!cell->marked)
                cell->feed->input.state = WEIR_WAIT;
        vertex->stale = false;
        vertex->spent = true;
        schedule(consumer_of(vertex->node)->link.owner);
    }
    weir__vertex_retire(vertex);
}
