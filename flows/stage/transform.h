/* The stage with state, of which the other lazy stages are instances. */
#ifndef WEIR_FLOWS_STAGE_TRANSFORM_H
#define WEIR_FLOWS_STAGE_TRANSFORM_H

#include <weir/stage.h>

#include "rs/flow.h"

typedef int transform_step_fn(void *ctx, void *state, const void *item, weir_outlet *outlet);
/* Steps items while there is demand. @return How many. */
typedef size_t transform_steps_fn(weir_outlet *outlet, const void *items, size_t n);
typedef int transform_edge_fn(void *ctx, void *state, weir_outlet *outlet);

struct transform_flow {
    weir_desc desc;
    transform_steps_fn *steps;
    transform_edge_fn *begin, *flush;
    /* An instance whose state is no weir_type asks for zeroed bytes, and releases them itself. */
    size_t raw_state;
    void (*release_raw)(void *state, const weir_desc *desc);
    bool at_most_one; /* is put for each item, so the demand can be passed on as it is */
    size_t (*missing)(const weir_outlet *outlet); /* how many items its next put needs, if known */
    union {                                       /* the instance's own */
        transform_step_fn *step;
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
    struct per_item to;
    weir_queue made;    /* put, and not yet wanted */
    weir_queue pending; /* came in a span from a pure input, and not yet stepped */
    weir_pace pace;
    bool has_state, finished;
};

static inline const struct transform_flow *transform_of(const weir_outlet *outlet) {
    return DESC_OF(&outlet->stage.node, struct transform_flow);
}

extern const weir_kind weir__transform_kind;

weir_flow *weir__transform_new(struct transform_flow *draft);

/* weir_put of several items. */
int weir__put_span(weir_outlet *outlet, const void *items, size_t n);

/* weir_put, unchecked. There is demand only while nothing waits in `made`. */
static ALWAYS_INLINE int outlet_put(weir_outlet *outlet, const void *item) {
    if (unlikely(!outlet->stage.node.demand))
        return weir__put_span(outlet, item, 1);
    outlet->stage.node.demand--;
    return per_item_deliver(&outlet->to, item) ? 0 : WEIR_STOP;
}

/* Take no more items, since a step has returned `result`. */
void weir__transform_finish(weir_outlet *outlet, int result);

static ALWAYS_INLINE size_t step_each(weir_outlet *outlet, const void *items, size_t n,
                                      transform_step_fn *step) {
    weir_node *node = &outlet->stage.node;
    void *ctx = node->desc->ctx, *state = weir_scratch(node);
    size_t size = outlet->pending.type->size, done = 0;
    for (; done < n && node->demand; done++, items = item_after(items, size)) {
        int result = step(ctx, state, items, outlet);
        if (unlikely(result)) {
            weir__transform_finish(outlet, result);
            return done + 1;
        }
    }
    return done;
}

/* Defines the transform_steps_fn `name`_steps, with `name`_step inlined in its loop. */
#define DEFINE_STEPS(name)                                                                         \
    static size_t name##_steps(weir_outlet *outlet, const void *items, size_t n) {                 \
        return step_each(outlet, items, n, name##_step);                                           \
    }

#endif
