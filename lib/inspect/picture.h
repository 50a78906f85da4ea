/* A copy of what all the loops are running, made for a dump. It points into none of them. */
#ifndef WEIR_LIB_INSPECT_PICTURE_H
#define WEIR_LIB_INSPECT_PICTURE_H

#include <weir/inspect.h>
#include <weir/node.h>
#include <weir/queue.h>

#define NO_SKETCH SIZE_MAX

enum activity {
    RUNNABLE, /* it has a turn coming */
    READY,    /* a flow with items that its consumer has not taken */
    WAITING,
    ENDING,
    HELD_UP /* a loop that did not answer */
};

/* A loop, or a node. Texts are offsets into the picture's, where 0 is the empty one. */
struct sketch {
    const void *id, *parent_id; /* addresses, which are only compared */
    size_t loop;                /* the index of the loop's own sketch */
    size_t kind, name, waits_for;
    enum activity activity;
    bool is_loop, is_flow, is_cancelled;
    bool may_be_left_out, is_left_out; /* plumbing is, if there is anything under it */
    bool is_bottleneck;                /* its input is ready, but it is not */
    uint64_t items;
    size_t held, capacity;
    size_t parent, depth; /* these are set when the picture is arranged */
    size_t first_child, next_sibling;
};

struct picture {
    weir_queue sketches;
    weir_queue text;
    weir_queue order; /* of size_t: the sketches that are shown, each before its children */
    int result;
};

/* Take and arrange a picture. 0 or a failure; free it either way. */
int weir__picture_take(struct picture *picture);
void weir__picture_free(struct picture *picture);

/* weir_dump, of at most `most` nodes. */
int weir__dump(weir_dump_format format, size_t most, weir_bytes *out);

/* Append to a queue of chars. Once `*result` is a failure, it does nothing. */
void weir__append_format(weir_queue *text, int *result, const char *format, ...) WEIR_PRINTF(3);

static inline struct sketch *sketch_at(const struct picture *picture, size_t index) {
    return weir_queue_at(&picture->sketches, index);
}

static inline const char *text_at(const struct picture *picture, size_t offset) {
    return picture->text.front + offset;
}

#endif
