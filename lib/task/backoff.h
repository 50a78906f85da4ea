/* The policy behind retrying, for tasks and for flows. */
#ifndef WEIR_LIB_TASK_BACKOFF_H
#define WEIR_LIB_TASK_BACKOFF_H

#include <weir/node.h>
#include <weir/task.h>

/* One run's progress. Starts as zero bytes. */
struct backoff {
    size_t failures;
    double delay;
};

/* The options with their defaults filled in. Refuses `draft` if they make no sense. */
weir_retry_options weir__backoff_policy(weir_desc *draft, const weir_retry_options *options);

/* Count a failure of a child of `node`: whether to try again, and if so after which `*delay`. */
bool weir__backoff_next(struct backoff *backoff, const weir_retry_options *policy,
                        const weir_node *node, const weir_error *error, weir_duration *delay);

#endif
