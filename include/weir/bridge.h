/** @file
 * Between flows and Reactive Streams, with demand crossing intact.
 */
#ifndef WEIR_BRIDGE_H
#define WEIR_BRIDGE_H

#include <weir/executor.h>
#include <weir/rs.h>

WEIR_BEGIN_DECLS

/**
 * A publisher that runs @p flow on @p loop for each subscriber, and signals on that loop's thread.
 *
 * It takes one item beyond the demand, or a span of a pure flow, so that an end or a failure needs
 * none. A `cancel` abandons the flow; freeing the loop cancels it, and no one may subscribe after that.
 *
 * @return A publisher with one reference; NULL, with the current error set, on failure.
 */
WEIR_API WEIR_MUST_USE weir_rs_publisher *weir_publisher(weir_loop *loop, weir_flow *flow);

/** How to subscribe. A field that is zero takes its default. */
typedef struct weir_subscribe_options {
    size_t capacity; /**< The most items that are requested or held. Default: 1024. */
    /** For a publisher that blocks in `subscribe` or `request`: each is called there, on a thread of its own. */
    weir_executor *executor;
} weir_subscribe_options;

/**
 * Subscribe each run to @p publisher, whose items are of @p type. It takes a reference of its own.
 *
 * It requests `capacity` items, and more whenever half of that has been taken. A cancel cancels the
 * subscription; what is held is delivered, and then it fails with WEIR_ECANCELED. A publisher that
 * breaks a rule is cancelled, and fails the flow with WEIR_EPROTOCOL and the rule's number. A second
 * subscription is cancelled (2.5), and signals after the end are ignored. Pure.
 *
 * @param options  Copied; NULL for the defaults. An executor must outlive every run.
 */
WEIR_NEW weir_flow *weir_subscribe(weir_rs_publisher *publisher, const weir_type *type,
                                   const weir_subscribe_options *options);

WEIR_END_DECLS
#endif
