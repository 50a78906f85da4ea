/* Sources whose items are known in advance. */
#include <weir/source.h>

#include "rs/flow.h"

enum {
    RANGE_SPAN = 256
};

struct counted_flow {
    weir_desc desc;
    union {
        const char *items; /* NULL: the description's own value */
        int64_t from;
    };
    uint64_t count;
};

struct counted {
    weir_node node;
    uint64_t given;
};

static uint64_t left(const weir_node *node) {
    return DESC_OF(node, struct counted_flow)->count - ((const struct counted *)node)->given;
}

static weir_state counted_state(const weir_node *node) {
    return left(node) ? WEIR_MORE : WEIR_DONE;
}

static size_t advance(weir_node *node, size_t most) {
    size_t n = left(node) < most ? (size_t)left(node) : most;
    ((struct counted *)node)->given += n;
    return n;
}

static weir_state array_pull(weir_node *node) {
    const struct counted_flow *flow = DESC_OF(node, struct counted_flow);
    const char *items = flow->items ? flow->items : flow->desc.value;
    size_t offset = (size_t)((struct counted *)node)->given * flow->desc.type->size;
    weir_deliver(node, items + offset, advance(node, node->demand));
    return counted_state(node);
}

static const weir_kind array_kind = {.size = sizeof(struct counted),
                                     .cancel = weir_fail_cancelled,
                                     .pull = array_pull,
                                     .state = counted_state};

weir_flow *weir_none(const weir_type *type) {
    DRAFT_IN_PLACE(struct counted_flow, draft, 0, NULL);
    *draft =
        (struct counted_flow){.desc = {DRAFT(array_kind, "weir_none", type), .traits = WEIR_PURE}};
    return SEAL(draft);
}

weir_flow *weir_seed(const weir_type *type, const void *items, size_t count) {
    struct counted_flow draft = {.desc = {DRAFT(array_kind, "weir_seed", type), .value_type = type,
                                          .value = items, .value_count = count,
                                          .traits = WEIR_PURE},
                                 .count = count};
    return weir_flow_new(&draft.desc, sizeof draft);
}

weir_flow *weir_array(const weir_type *type, const void *items, size_t count) {
    DRAFT_IN_PLACE(struct counted_flow, draft, 0, NULL);
    *draft =
        (struct counted_flow){.desc = {DRAFT(array_kind, "weir_array", type), .traits = WEIR_PURE},
                              .items = items,
                              .count = count};
    weir_need(&draft->desc, items || !count, "items");
    return SEAL(draft);
}

static weir_state range_pull(weir_node *node) {
    uint64_t span[RANGE_SPAN];
    while (node->demand && left(node)) {
        uint64_t next =
            (uint64_t)DESC_OF(node, struct counted_flow)->from + ((struct counted *)node)->given;
        size_t n = advance(node, min_size(node->demand, RANGE_SPAN));
        for (size_t i = 0; i < n; i += 4) /* in fours, which the compiler makes vectors of */
            for (size_t lane = 0; lane < 4; lane++)
                span[i + lane] = next + i + lane;
        weir_deliver(node, span, n);
    }
    return counted_state(node);
}

static const weir_kind range_kind = {.size = sizeof(struct counted),
                                     .cancel = weir_fail_cancelled,
                                     .pull = range_pull,
                                     .state = counted_state};

weir_flow *weir_range(int64_t from, int64_t to) {
    DRAFT_IN_PLACE(struct counted_flow, draft, 0, NULL);
    *draft = (struct counted_flow){
        .desc = {DRAFT(range_kind, "weir_range", &weir_i64_type), .traits = WEIR_PURE},
        .from = from,
        .count = to > from ? (uint64_t)to - (uint64_t)from : 0};
    return SEAL(draft);
}
