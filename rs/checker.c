/* weir_checked: a stage that changes nothing, and watches the one before it. */
#include "rs/flow.h"

struct checker {
    struct stage stage;
    size_t allowed; /* by the request in progress */
    bool requesting, refused;
};

static bool verify(struct checker *checker, bool ok, const char *rule) {
    weir_node *node = &checker->stage.node;
    if (ok)
        return true;
    weir_error *error = weir__error(WEIR_EPROTOCOL, "%s %s", desc_input(node->desc, 0)->name, rule);
    if (node->closing)
        weir__error_merge(&node->cleanup, error); /* it must not go unseen */
    else
        weir_node_fail(node, error);
    return false;
}

static bool check_items(weir_input *input, const void *items, size_t n) {
    struct checker *checker = (struct checker *)input->link.owner;
    const weir_type *type = checker->stage.node.desc->type;
    bool aligned = type->size == 0 || (items && (uintptr_t)items % max_size(1, type->align) == 0);
    if (!verify(checker, checker->requesting, "delivered outside a request") ||
        !verify(checker, !checker->refused, "delivered after its consumer had had enough") ||
        !verify(checker, n > 0, "delivered an empty span") ||
        !verify(checker, n <= checker->allowed, "delivered more than was requested") ||
        !verify(checker, aligned, "delivered items that are NULL or misaligned"))
        return false;
    checker->allowed -= n;
    checker->refused = !weir_deliver(&checker->stage.node, items, n);
    return !checker->refused;
}

/* A flow that says WAIT when it knows better would never be asked again. */
static void check_state(struct checker *checker) {
    const weir_input *input = &checker->stage.input;
    const weir_node *node = input->link.child;
    if (node && !node->closing && !node->failure && node->kind->state && input->state == WEIR_WAIT)
        verify(checker, node->kind->state(node) == WEIR_WAIT || list_linked(&node->turn),
               "has more, or has ended, but said that it was waiting");
}

static void checker_start(weir_node *node) {
    struct checker *checker = (struct checker *)node;
    open_lazily(node, check_items);
    if (traits_of(node->desc, WEIR_CONTINUOUS) && !node->failure &&
        !checker->stage.input.link.child)
        verify(checker, false, "is marked continuous, but ended with no value");
}

static weir_state checker_pull(weir_node *node) {
    struct checker *checker = (struct checker *)node;
    weir_loop *loop = node->loop;
    checker->allowed = loop->shuffles ? 1 + weir__random(loop) % node->demand : node->demand;
    checker->requesting = true;
    weir_request(&checker->stage.input, checker->allowed);
    checker->requesting = false;
    check_state(checker);
    return checker->stage.input.state;
}

/* It ends only with its input, so that nothing happens unwatched. */
static weir_state checker_state(const weir_node *node) {
    return ((const struct stage *)node)->input.state;
}

static const weir_kind checker_kind = {.size = sizeof(struct checker),
                                       .start = checker_start,
                                       .pull = checker_pull,
                                       .state = checker_state};

weir_flow *weir_checked(weir_flow *flow) {
    weir_desc draft = {DRAFT(checker_kind, "weir_checked", type_of(flow)), OVER(flow),
                       .traits = traits_of(flow, SAME_ITEMS | WEIR_CONTINUOUS)};
    return weir_flow_new(&draft, sizeof draft);
}
