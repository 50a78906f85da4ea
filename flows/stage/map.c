/*
 * map, filter and tap. Adjacent ones run as one node, in one loop that also calls the consumer's
 * callback, so an item costs a call for each callback and little else. The loop is unrolled because
 * a call site with one target is predicted best.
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
    size_t in_size;
    void (*drop)(void *, size_t); /* for what the last step makes */
};

/* Below 0 for a failure, 0 to go on with `*item`, and above 0 to skip it. */
static ALWAYS_INLINE int apply(const struct step *step, const void **item) {
    if (step->map) {
        int result = step->map(step->ctx, *item, step->out);
        *item = step->out;
        return unlikely(result < 0) ? result : 0;
    }
    int result = step->test(step->ctx, *item);
    return unlikely(result < 0) ? result : result < step->least_kept;
}

static ALWAYS_INLINE bool run_steps(weir_input *input, const char *items, size_t n, size_t count) {
    struct steps *self = WEIR_CONTAINER(input, struct steps, stage.input);
    weir_node *node = &self->stage.node;
    struct per_item to = per_item_for(node);
    size_t given = 0;
    for (; n > 0; n--, items += self->in_size) {
        const void *item = items;
        int result = apply(&self->steps[0], &item);
        if (count > 1 && result == 0)
            result = apply(&self->steps[1], &item);
        if (count > 2 && result == 0)
            result = apply(&self->steps[2], &item);
        if (result > 0)
            continue;
        if (weir_try(node, result) < 0)
            break;
        bool more = per_item_deliver(&to, item);
        given++;
        if (unlikely(self->drop))
            self->drop((void *)item, 1);
        if (unlikely(!more))
            break;
    }
    spend_demand(node, given);
    return n == 0;
}

static bool run_one(weir_input *input, const void *items, size_t n) {
    return run_steps(input, items, n, 1);
}

static bool run_two(weir_input *input, const void *items, size_t n) {
    return run_steps(input, items, n, 2);
}

static bool run_three(weir_input *input, const void *items, size_t n) {
    return run_steps(input, items, n, 3);
}

static void steps_start(weir_node *node) {
    struct steps *self = (struct steps *)node;
    const struct step_flow *top = DESC_OF(node, struct step_flow);
    const weir_desc *desc = &top->desc;
    char *out = weir_scratch(node);
    for (size_t i = top->fused; i-- > 0; desc = desc_input(desc, 0)) {
        const struct step_flow *flow = (const struct step_flow *)desc;
        self->steps[i] = (struct step){flow->map, flow->test, desc->ctx, out, flow->least_kept};
        out += flow->map ? slot_size(desc->type) : 0;
    }
    self->in_size = desc->type->size;
    self->drop = top->map ? top->desc.type->drop : NULL;
    self->stage.input = (weir_input){.on_next = top->fused == 1   ? run_one
                                                : top->fused == 2 ? run_two
                                                                  : run_three,
                                     .on_ready = weir_pass_ready,
                                     .standing = consumer_of(node)->standing};
    weir_open(node, &self->stage.input, (const weir_flow *)desc);
}

static const weir_kind steps_kind = {
    .size = sizeof(struct steps), .start = steps_start, .pull = weir_pass_demand};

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
