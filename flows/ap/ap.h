/* What the branches and forks of one weir_ap share. */
#ifndef WEIR_FLOWS_AP_AP_H
#define WEIR_FLOWS_AP_AP_H

#include <weir/ap.h>

#include "lib/fiber/proc.h"
#include "rs/flow.h"

struct weir__ap {
    weir_node node;
    weir_waiter body;
    weir_list offers;        /* emissions, which lie on their fibers' stacks */
    weir_list failure_place; /* among them, that of the first failure */
    weir_error *failure;
    weir_list stalled;      /* of struct stall */
    struct per_item direct; /* once a consumer that takes items at any time has pulled */
};

/* A fork that waits for the consumer to take a failure. */
struct stall {
    weir_list place;
    weir_node *node;
};

/*
 * Queue a failure (consumed) for the consumer. Only the first is ever taken, since that closes the
 * flow, and with that every node in `stalled` has a turn.
 */
void weir__ap_offer_failure(struct weir__ap *ap, weir_error *error);

/* 0 if the caller is the fiber of `p`, and that is a branch; otherwise a failure. */
int weir__ap_check(const weir_proc *p, const char *name);

#endif
