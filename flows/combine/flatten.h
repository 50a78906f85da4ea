/* The stage that opens a flow for each item, of which most of combine.h are instances. */
#ifndef WEIR_FLOWS_COMBINE_FLATTEN_H
#define WEIR_FLOWS_COMBINE_FLATTEN_H

#include <weir/combine.h>

#include "rs/flow.h"

enum flatten_order {
    AS_READY,    /* from whichever inner flow is ready, in turn */
    AS_OPENED,   /* only from the oldest */
    ONLY_NEWEST, /* a new item abandons the one that is open */
};

struct flatten_flow;

typedef weir_flow *flatten_make_fn(const struct flatten_flow *flow, const void *item);

struct flatten_flow {
    weir_desc desc;
    flatten_make_fn *make;
    size_t concurrency;
    enum flatten_order order;
    bool waits_to_fail; /* a failure of the outer flow comes after all the inner ones have ended */
    bool spliced;       /* it is an input of its like, which runs its inputs for it */
    /* In place of an outer flow: put the items into the queue at the start. 0 or a failure. */
    int (*preload)(const struct flatten_flow *flow, weir_queue *items);
    union { /* the instance's own */
        weir_flow_fn *make_flow;
        weir_task_fn *make_task;
        weir_group_fn *make_group;
    };
};

extern const weir_kind weir__flatten_kind;

#endif
