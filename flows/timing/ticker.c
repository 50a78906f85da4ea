/* Every deadline is reckoned from the start, so lateness never adds up. */
#include <weir/source.h>

#include "flows/timing/timed.h"

struct ticker {
    weir_node node;
    weir_timer timer;
    weir_duration began;
};

static void await_tick(struct ticker *ticker, uint64_t tick) {
    weir_timer_start(&ticker->timer, &ticker->node,
                     add_time(ticker->began, weir_times(tick, time_of(&ticker->node))));
}

static void ticker_start(weir_node *node) {
    ((struct ticker *)node)->began = loop_now(node->loop);
    await_tick((struct ticker *)node, 1);
}

static weir_state ticker_state(const weir_node *node) {
    return ((const struct ticker *)node)->timer.node ? WEIR_WAIT : WEIR_MORE;
}

static weir_state ticker_pull(weir_node *node) {
    struct ticker *ticker = (struct ticker *)node;
    uint64_t tick = (loop_now(node->loop) - ticker->began) / time_of(node);
    await_tick(ticker, tick + 1);
    weir_deliver(node, &tick, 1);
    return WEIR_WAIT;
}

static void ticker_close(weir_node *node) {
    weir_timer_stop(&((struct ticker *)node)->timer);
}

static const weir_kind ticker_kind = {.size = sizeof(struct ticker),
                                      .start = ticker_start,
                                      .cancel = weir_fail_cancelled,
                                      .pull = ticker_pull,
                                      .state = ticker_state,
                                      .close = ticker_close};

weir_flow *weir_ticker(weir_duration period) {
    struct timed_flow draft = {{DRAFT(ticker_kind, "weir_ticker", &weir_u64_type)}, .time = period};
    weir_need(&draft.desc, period > 0, "a period above 0");
    return weir_flow_new(&draft.desc, sizeof draft);
}
