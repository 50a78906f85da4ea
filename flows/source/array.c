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

/* Delivers `n` items from number `first` on, at most RANGE_SPAN of a range. */
typedef void give_fn(const struct counted_flow *flow, uint64_t first, size_t n, weir_node *to);

static ALWAYS_INLINE weir_state counted_pull(weir_node *node, give_fn *give, size_t most) {
    while (node->demand && left(node)) {
        size_t n = (size_t)min_time(left(node), min_size(node->demand, most));
        uint64_t first = ((struct counted *)node)->given;
        ((struct counted *)node)->given += n;
        give(DESC_OF(node, struct counted_flow), first, n, node);
    }
    return counted_state(node);
}

static ALWAYS_INLINE bool counted_pour(const weir_desc *desc, weir_node *to, give_fn *give,
                                       size_t most) {
    const struct counted_flow *flow = (const struct counted_flow *)desc;
    if (flow->count > min_size(to->demand, most))
        return false;
    if (flow->count)
        give(flow, 0, (size_t)flow->count, to);
    return true;
}

static ALWAYS_INLINE void give_items(const struct counted_flow *flow, uint64_t first, size_t n,
                                     weir_node *to) {
    const char *items = flow->items ? flow->items : flow->desc.value;
    weir_deliver(to, items + (size_t)first * flow->desc.type->size, n);
}

static weir_state array_pull(weir_node *node) {
    return counted_pull(node, give_items, SIZE_MAX);
}

static bool array_pour(const weir_desc *desc, weir_node *to) {
    return counted_pour(desc, to, give_items, SIZE_MAX);
}

static const weir_kind array_kind = {.size = sizeof(struct counted),
                                     .cancel = weir_fail_cancelled,
                                     .pull = array_pull,
                                     .state = counted_state,
                                     .pour = array_pour};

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
    weir_need(&draft->desc, array_can_exist(type, count), "a count that fits in memory");
    return SEAL(draft);
}

static ALWAYS_INLINE void give_numbers(const struct counted_flow *flow, uint64_t first, size_t n,
                                       weir_node *to) {
    uint64_t span[RANGE_SPAN], next = (uint64_t)flow->from + first;
    for (size_t i = 0; i < n; i += 4) /* in fours, which the compiler makes vectors of */
        for (size_t lane = 0; lane < 4; lane++)
            span[i + lane] = next + i + lane;
    weir_deliver(to, span, n);
}

static weir_state range_pull(weir_node *node) {
    return counted_pull(node, give_numbers, RANGE_SPAN);
}

static bool range_pour(const weir_desc *desc, weir_node *to) {
    return counted_pour(desc, to, give_numbers, RANGE_SPAN);
}

static const weir_kind range_kind = {.size = sizeof(struct counted),
                                     .cancel = weir_fail_cancelled,
                                     .pull = range_pull,
                                     .state = counted_state,
                                     .pour = range_pour};

weir_flow *weir_range(int64_t from, int64_t to) {
    DRAFT_IN_PLACE(struct counted_flow, draft, 0, NULL);
    *draft = (struct counted_flow){
        .desc = {DRAFT(range_kind, "weir_range", &weir_i64_type), .traits = WEIR_PURE},
        .from = from,
        .count = to > from ? (uint64_t)to - (uint64_t)from : 0};
    return SEAL(draft);
}
