/* weir_checked catches each way in which a source can break the protocol. */
#include "tests/flows/kit.h"

SUITE(checker);

static const int64_t numbers[4096] = {1, 2};

struct culprit {
    weir_node node;
    bool spent;
};

static weir_state more_until_spent(const weir_node *node) {
    return ((const struct culprit *)node)->spent ? WEIR_DONE : WEIR_MORE;
}

static weir_state give_once(weir_node *node, const void *span, size_t n) {
    ((struct culprit *)node)->spent = true;
    weir_deliver(node, span, n);
    return WEIR_DONE;
}

static weir_state give_one(weir_node *node) {
    return give_once(node, numbers, 1);
}

static weir_flow *culprit(const weir_kind *kind, unsigned traits) {
    weir_desc draft = {.kind = kind, .name = "culprit", .type = &weir_i64_type, .traits = traits};
    return weir_flow_new(&draft, sizeof draft);
}

#define KIND(...) (&(weir_kind){.size = sizeof(struct culprit), __VA_ARGS__})

static void expect_caught(weir_flow *flow, const char *message, struct plan how) {
    FOR_EACH_SEED(seed) {
        struct run seen = observe(flow, how, seed, seed % 2 ? CHECKED : SINGLY);
        cr_expect_eq(seen.code, WEIR_EPROTOCOL, "%s", seen.trace);
        cr_expect_str_eq(seen.message, message);
    }
    weir_unref(flow);
}

static void expect_pull_caught(weir_state (*pull)(weir_node *), const char *message) {
    expect_caught(culprit(KIND(.pull = pull, .state = more_until_spent), 0), message,
                  (struct plan){0});
}

Test(checker, lets_a_correct_operator_be) {
    expect_flow(culprit(KIND(.pull = give_one, .state = more_until_spent), WEIR_CONTINUOUS), "1 .");
}

static weir_state give_too_many(weir_node *node) {
    return give_once(node, numbers, node->demand + 1);
}

static weir_state give_one_more(weir_node *node) {
    weir_deliver(node, numbers, node->demand);
    return give_one(node);
}

Test(checker, catches_more_items_than_were_requested) {
    expect_pull_caught(give_too_many, "culprit delivered more than was requested");
    expect_pull_caught(give_one_more, "culprit delivered more than was requested");
}

static weir_state give_none(weir_node *node) {
    return give_once(node, numbers, 0);
}

Test(checker, catches_an_empty_span) {
    expect_pull_caught(give_none, "culprit delivered an empty span");
}

static weir_state give_null(weir_node *node) {
    return give_once(node, NULL, 1);
}

static weir_state give_misaligned(weir_node *node) {
    return give_once(node, (const char *)numbers + 1, 1);
}

Test(checker, catches_items_that_cannot_be_read) {
    expect_pull_caught(give_null, "culprit delivered items that are NULL or misaligned");
    expect_pull_caught(give_misaligned, "culprit delivered items that are NULL or misaligned");
}

static void push_one(weir_node *node) {
    weir_deliver(node, numbers, 1);
}

static weir_state always_waiting(const weir_node *node) {
    (void)node;
    return WEIR_WAIT;
}

Test(checker, catches_items_outside_a_request) {
    const char *message = "culprit delivered outside a request";
    expect_caught(culprit(KIND(.start = push_one, .pull = give_one, .state = always_waiting), 0),
                  message, (struct plan){0});
    expect_caught(culprit(KIND(.start = weir_schedule, .step = push_one, .pull = give_one,
                               .state = always_waiting),
                          0),
                  message, (struct plan){0});
}

static weir_state ignore_refusal(weir_node *node) {
    push_one(node);
    return give_one(node);
}

Test(checker, catches_items_after_the_consumer_has_had_enough) {
    const char *message = "culprit delivered after its consumer had had enough";
    weir_flow *flow = culprit(KIND(.pull = ignore_refusal, .state = more_until_spent), 0);
    expect_caught(weir_take(weir_checked(weir_ref(flow)), 1), message, (struct plan){0});
    expect_caught(flow, message, (struct plan){.stop_after = 1});
}

static weir_state wait_with_more(weir_node *node) {
    push_one(node);
    return WEIR_WAIT;
}

static weir_state wait_when_spent(weir_node *node) {
    give_one(node);
    return WEIR_WAIT;
}

Test(checker, catches_a_wait_that_nothing_would_end) {
    const char *message = "culprit has more, or has ended, but said that it was waiting";
    expect_pull_caught(wait_with_more, message);
    expect_pull_caught(wait_when_spent, message);
}

Test(checker, catches_a_continuous_flow_with_no_value) {
    expect_caught(culprit(KIND(.pull = give_one), WEIR_CONTINUOUS),
                  "culprit is marked continuous, but ended with no value", (struct plan){0});
}

static weir_state give_demand(weir_node *node) {
    return give_once(node, &(int64_t){(int64_t)node->demand}, 1);
}

Test(checker, splits_requests_only_on_a_loop_with_a_seed) {
    weir_flow *flow = culprit(KIND(.pull = give_demand, .state = more_until_spent), 0);
    size_t split = 0;
    FOR_EACH_SEED(seed) {
        bool whole = strcmp(observe(flow, (struct plan){0}, seed, CHECKED).trace, "64 .") == 0;
        cr_expect(whole || seed != 0);
        split += !whole;
    }
    cr_expect_gt(split, 0);
    weir_unref(flow);
}
