/*
 * map, filter and tap. Adjacent ones run as one node, in one loop that also calls the consumer's
 * callback, so an item costs a call for each callback and little else. There is a loop for each
 * sequence of maps and tests, because a call site with one target is predicted best.
 */
#include <weir/stage.h>

#include "rs/flow.h"

enum {
    MOST_FUSED = 3
};

struct step_flow {
    weir_desc desc;
    weir_map_fn *map;
    weir_test_fn *test; /* if there is no `map` */
    int least_kept;     /* the lowest result of `test` that keeps the item */
    size_t fused;       /* this one, and those before it that run with it */
};

struct step {
    weir_map_fn *map;
    weir_test_fn *test;
    void *ctx, *out;
    int least_kept;
};

struct steps {
    struct stage stage;
    struct step steps[MOST_FUSED];
    struct per_item to;
    size_t in_size;
    void (*drop)(void *, size_t); /* for what the last step makes */
};

/* Whether to go on with `*item`. If not, `*result` says whether that is for a failure. */
static ALWAYS_INLINE bool apply(const struct step *step, bool maps, const void **item,
                                int *result) {
    if (!maps)
        return (*result = step->test(step->ctx, *item)) >= step->least_kept;
    *result = step->map(step->ctx, *item, step->out);
    *item = step->out;
    return likely(*result >= 0);
}

/* Bit i of `shape` is set if step i maps, and the bit above the last step is set too. */
static ALWAYS_INLINE bool apply_all(const struct steps *self, unsigned shape, const void **item,
                                    int *result) {
    return apply(&self->steps[0], shape & 1, item, result) &&
           (shape < 4 || apply(&self->steps[1], shape & 2, item, result)) &&
           (shape < 8 || apply(&self->steps[2], shape & 4, item, result));
}

static ALWAYS_INLINE bool give(const struct per_item *to, const void *item,
                               void (*drop)(void *, size_t)) {
    bool more = per_item_deliver(to, item);
    if (unlikely(drop))
        drop((void *)item, 1);
    return more;
}

static ALWAYS_INLINE bool run_one(struct steps *self, const void *item, unsigned shape) {
    int result;
    if (!apply_all(self, shape, &item, &result))
        return weir_try(&self->stage.node, result) >= 0;
    spend_demand(&self->stage.node, 1);
    return give(&self->to, item, self->drop);
}

static ALWAYS_INLINE bool run_steps(struct steps *self, const char *items, size_t n, unsigned shape,
                                    const struct per_item *to, void (*drop)(void *, size_t)) {
    size_t skipped = 0, left = n;
    for (int result = 0; left > 0; left--, items += self->in_size) {
        const void *item = items;
        if (apply_all(self, shape, &item, &result)) {
            if (unlikely(!give(to, item, drop)))
                break;
        } else if (unlikely(weir_try(&self->stage.node, result) < 0)) {
            break;
        } else {
            skipped++;
        }
    }
    spend_demand(&self->stage.node, n - left - skipped);
    return left == 0;
}

/* The first call is compiled for the common case alone. */
static ALWAYS_INLINE bool run_span(struct steps *self, const void *items, size_t n,
                                   unsigned shape) {
    struct per_item to = self->to;
    return to.sink.fold && !self->drop ? run_steps(self, items, n, shape, &to, NULL)
                                       : run_steps(self, items, n, shape, &to, self->drop);
}

/* A single item, which is all that many flows give at a time, skips the setting up of the loop. */
#define EACH_SHAPE(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE_LOOP(shape)                                                                         \
    static NOINLINE bool span_##shape(struct steps *self, const void *items, size_t n) {           \
        return run_span(self, items, n, shape);                                                    \
    }                                                                                              \
    static bool run_##shape(weir_input *input, const void *items, size_t n) {                      \
        struct steps *self = WEIR_CONTAINER(input, struct steps, stage.input);                     \
        return n == 1 ? run_one(self, items, shape) : span_##shape(self, items, n);                \
    }
#define NAME_LOOP(shape) [shape] = run_##shape,

EACH_SHAPE(DEFINE_LOOP)

static bool (*const loops[])(weir_input *, const void *, size_t) = {EACH_SHAPE(NAME_LOOP)};

static void steps_start(weir_node *node) {
    struct steps *self = (struct steps *)node;
    const struct step_flow *top = DESC_OF(node, struct step_flow);
    const weir_desc *desc = &top->desc;
    char *out = weir_scratch(node);
    unsigned shape = 1;
    for (size_t i = top->fused; i-- > 0; desc = desc_input(desc, 0)) {
        const struct step_flow *flow = (const struct step_flow *)desc;
        self->steps[i] = (struct step){flow->map, flow->test, desc->ctx, out, flow->least_kept};
        shape = shape << 1 | (flow->map != NULL);
        out += flow->map ? slot_size(desc->type) : 0;
    }
    self->to = per_item_for(node);
    self->in_size = desc->type->size;
    self->drop = top->map ? top->desc.type->drop : NULL;
    self->stage.input = (weir_input){.on_next = loops[shape],
                                     .on_ready = weir_pass_ready,
                                     .standing = consumer_of(node)->standing};
    weir_open(node, &self->stage.input, (const weir_flow *)desc);
}

static void steps_inspect(const weir_node *node, weir_status *status) {
    status->stages = DESC_OF(node, struct step_flow)->fused;
}

static const weir_kind steps_kind = {.size = sizeof(struct steps),
                                     .inspect = steps_inspect,
                                     .start = steps_start,
                                     .pull = weir_pass_demand};

/* A map whose results must be dropped is always the last of its node. */
static bool can_follow(const struct step_flow *before) {
    return before && before->desc.kind == &steps_kind && before->fused < MOST_FUSED &&
           !(before->map && before->desc.type->drop);
}

static weir_flow *step_new(struct step_flow *draft) {
    const struct step_flow *before = (const struct step_flow *)desc_input(&draft->desc, 0);
    draft->desc.scratch = draft->map ? slot_size(draft->desc.type) : 0;
    draft->fused = 1;
    if (can_follow(before)) {
        draft->desc.scratch += before->desc.scratch;
        draft->fused += before->fused;
    }
    weir_need(&draft->desc, draft->map || draft->test, "a function");
    return weir_flow_new(&draft->desc, sizeof *draft);
}

weir_flow *weir_map(weir_flow *in, const weir_type *type, weir_map_fn *fn, void *ctx) {
    unsigned traits = WEIR_CONTINUOUS | (type && type->drop ? WEIR_BULKY : 0);
    return step_new(&(struct step_flow){{DRAFT(steps_kind, "weir_map", type), OVER(in), .ctx = ctx,
                                         .traits = traits_of(in, traits)},
                                        .map = fn});
}

weir_flow *weir_filter(weir_flow *in, weir_test_fn *test, void *ctx) {
    return step_new(&(struct step_flow){{DRAFT(steps_kind, "weir_filter", type_of(in)), OVER(in),
                                         .ctx = ctx, .traits = traits_of(in, WEIR_BULKY)},
                                        .test = test,
                                        .least_kept = 1});
}

weir_flow *weir_tap(weir_flow *in, weir_each_fn *fn, void *ctx) {
    return step_new(
        &(struct step_flow){{DRAFT(steps_kind, "weir_tap", type_of(in)), OVER(in), .ctx = ctx,
                             .traits = traits_of(in, WEIR_BULKY | WEIR_CONTINUOUS)},
                            .test = fn});
}
