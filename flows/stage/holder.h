/* The part shared by eager stages that keep items in a queue. */
#ifndef WEIR_FLOWS_STAGE_HOLDER_H
#define WEIR_FLOWS_STAGE_HOLDER_H

#include "rs/flow.h"

struct holder {
    struct stage stage;
    weir_queue held;
    weir_pace pace;
    weir_timer timer;
};

typedef bool holder_accept_fn(weir_input *input, const void *items, size_t n);

/* An `on_next` that appends to `held`. */
holder_accept_fn weir__holder_append;

/* An `on_next` that leaves in `held` only the newest item. */
holder_accept_fn weir__holder_replace;

/* Open the input, and take a first turn. */
void weir__holder_open(weir_node *node, holder_accept_fn *accept);

/* In `step`: request while the input has more, `room` is above 0 and the time slice lasts. */
void weir__holder_fill(struct holder *holder, size_t (*room)(const struct holder *holder));

/* Its `inspect`, `close` and `destroy`. */
void weir__holder_inspect(const weir_node *node, weir_status *status);
void weir__holder_close(weir_node *node);
void weir__holder_destroy(weir_node *node);

static inline struct holder *holder_of(const weir_input *input) {
    return (struct holder *)input->link.owner;
}

/* Whether no more items will come. */
static inline bool holder_is_last(const struct holder *holder) {
    return holder->stage.input.spent || holder->stage.node.failure;
}

/* The state of a holder that has nothing to give now. */
static inline weir_state holder_idle_state(const struct holder *holder) {
    return !holder->held.count && holder->stage.input.state == WEIR_DONE ? WEIR_DONE : WEIR_WAIT;
}

/* At the end of a pull that has made room. */
static inline void holder_refill_soon(struct holder *holder) {
    if (holder->stage.input.state == WEIR_MORE)
        schedule(&holder->stage.node);
}

#define HOLDER_KIND(T)                                                                             \
    .size = sizeof(T), .close = weir__holder_close, .destroy = weir__holder_destroy, .holds = true

#endif
