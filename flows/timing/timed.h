/* The description of a stage with one duration. */
#ifndef WEIR_FLOWS_TIMING_TIMED_H
#define WEIR_FLOWS_TIMING_TIMED_H

#include <weir/timing.h>

#include "rs/flow.h"

struct timed_flow {
    weir_desc desc;
    weir_duration time;
    size_t burst;
};

static inline struct timed_flow timed_draft(const weir_kind *kind, const char *name,
                                            weir_flow *const *in, weir_duration time) {
    return (struct timed_flow){
        {DRAFT(*kind, name, type_of(*in)), OVER(*in), .traits = traits_of(*in, WEIR_BULKY)},
        .time = time};
}

static inline weir_flow *timed_new(const weir_kind *kind, const char *name, weir_flow *in,
                                   weir_duration time) {
    struct timed_flow draft = timed_draft(kind, name, &in, time);
    return weir_flow_new(&draft.desc, sizeof draft);
}

static inline weir_duration time_of(const weir_node *node) {
    return DESC_OF(node, struct timed_flow)->time;
}

/* Start `timer` for the stage's duration from now. */
static inline void start_timing(weir_timer *timer, weir_node *node) {
    weir_timer_start(timer, node, weir_deadline(node, time_of(node)));
}

#endif
