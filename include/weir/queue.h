/** @file
 * For writers of operators: a first-in first-out queue of values, for one thread.
 */
#ifndef WEIR_QUEUE_H
#define WEIR_QUEUE_H

#include <weir/type.h>

WEIR_BEGIN_DECLS

/** Values that lie side by side, oldest first. Starts as zero bytes but for `type`. */
typedef struct weir_queue {
    const weir_type *type;
    size_t count;       /**< How many it holds; read only. */
    char *front;        /**< The oldest. Adding to the queue may move them. */
    size_t room;        /**< How many more fit after the newest. */
    weir_handle *store; /**< Private. */
} weir_queue;

/** Make room for @p n more values, in amortized constant time each. @return 0 or WEIR_ENOMEM. */
WEIR_API int weir_queue_reserve(weir_queue *queue, size_t n);

/** Value @p index from the front; with `count`, where the next reserved one is to be written. */
static inline void *weir_queue_at(const weir_queue *queue, size_t index) {
    return queue->front + index * queue->type->size;
}

/** Take ownership of @p n values that were written into reserved room. */
static inline void weir_queue_commit(weir_queue *queue, size_t n) {
    queue->count += n;
    queue->room -= n;
}

/** Append copies of @p n values. @return 0, or a failure with none appended. */
WEIR_API int weir_queue_push(weir_queue *queue, const void *values, size_t n);

/** Remove the oldest @p n values, which the caller has moved out. */
static inline void weir_queue_skip(weir_queue *queue, size_t n) {
    queue->count -= n;
    queue->front += n * queue->type->size;
}

/** Drop the oldest @p n values. */
static inline void weir_queue_drop(weir_queue *queue, size_t n) {
    if (n == 0)
        return;
    if (queue->type->drop)
        queue->type->drop(queue->front, n);
    weir_queue_skip(queue, n);
}

/** Move all the values into @p out, and leave the queue empty. Cannot fail. */
WEIR_API void weir_queue_to_vec(weir_queue *queue, weir_vec *out);

/** Drop all the values and free the storage. The queue stays usable. */
WEIR_API void weir_queue_free(weir_queue *queue);

WEIR_END_DECLS
#endif
