/* The stage with state, of which the other lazy stages are instances. */
#ifndef WEIR_FLOWS_STAGE_TRANSFORM_H
#define WEIR_FLOWS_STAGE_TRANSFORM_H

#include <weir/stage.h>

#include "rs/flow.h"

typedef int transform_step_fn(void *ctx, void *state, const void *item, weir_outlet *outlet);
typedef int transform_edge_fn(void *ctx, void *state, weir_outlet *outlet);

struct transform_flow {
    weir_desc desc;
    transform_step_fn *step;
    transform_edge_fn *begin, *flush;
    /* An instance whose state is no weir_type asks for zeroed bytes, and releases them itself. */
    size_t raw_state;
    void (*release_raw)(void *state, const weir_desc *desc);
    bool at_most_one; /* is put for each item, so the demand can be passed on as it is */
    union {           /* the instance's own */
        weir_test_fn *test;
        weir_fold_fn *fold;
        weir_mapcat_fn *expand;
        struct {
            size_t size, stride;
        };
    };
};

struct weir_outlet {
    struct stage stage;
    weir_queue made;    /* put, and not yet wanted */
    weir_queue pending; /* came in a span from a pure input, and not yet stepped */
    bool has_state, finished;
};

static inline const struct transform_flow *transform_of(const weir_outlet *outlet) {
    return DESC_OF(&outlet->stage.node, struct transform_flow);
}

extern const weir_kind weir__transform_kind;

weir_flow *weir__transform_new(struct transform_flow *draft);

/* weir_put of several items. */
int weir__put_span(weir_outlet *outlet, const void *items, size_t n);

#endif
