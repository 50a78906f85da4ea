/* The storage is a handle from the start, so that becoming a weir_vec copies nothing. */
#include <weir/queue.h>

#include "lib/alloc.h"
#include "lib/type.h"

struct store {
    const weir_type *type; /* these three are set when it becomes a weir_vec */
    void *items;
    size_t count;
    size_t capacity;
    _Alignas(WEIR_MAX_ALIGN) char values[];
};

static void settle_in(weir_queue *queue, struct store *store) {
    if (queue->count)
        memmove(store->values, queue->front, queue->count * queue->type->size);
    queue->front = store->values;
    queue->room = store->capacity - queue->count;
}

static NOINLINE int make_room(weir_queue *queue, size_t n) {
    struct store *store = weir_handle_data(queue->store);
    size_t needed, bytes, capacity = store ? store->capacity : 0;
    if (__builtin_add_overflow(queue->count, n, &needed))
        return weir__no_memory();
    /* Sliding down pays only if it frees as much as it moves. */
    if (store && needed <= capacity && queue->count <= capacity / 2) {
        settle_in(queue, store);
        return 0;
    }
    capacity = max_size(needed, 2 * capacity);
    if (__builtin_mul_overflow(capacity, queue->type->size, &bytes) || bytes > PTRDIFF_MAX)
        return weir__no_memory();
    weir_handle *larger = weir_handle_new(sizeof *store + bytes, NULL);
    if (!larger)
        return WEIR_ENOMEM;
    store = weir_handle_data(larger);
    store->capacity = capacity;
    settle_in(queue, store);
    weir_handle_unref(queue->store);
    queue->store = larger;
    return 0;
}

int weir_queue_reserve(weir_queue *queue, size_t n) {
    return likely(n <= queue->room) ? 0 : make_room(queue, n);
}

int weir_queue_push(weir_queue *queue, const void *values, size_t n) {
    int result = weir_queue_reserve(queue, n);
    if (unlikely(result < 0 || n == 0))
        return result;
    if (unlikely((result = type_copy(queue->type, weir_queue_at(queue, queue->count), values, n)) <
                 0))
        return result;
    weir_queue_commit(queue, n);
    return 0;
}

static void destroy_vec(void *data) {
    struct store *store = data;
    if (store->count)
        type_drop(store->type, store->items, store->count);
}

void weir_queue_to_vec(weir_queue *queue, weir_vec *out) {
    struct store *store = weir_handle_data(queue->store);
    *out = (weir_vec){queue->front, queue->count, queue->store};
    if (store) {
        *store = (struct store){queue->type, queue->front, queue->count, store->capacity};
        queue->store->destroy = destroy_vec;
    }
    *queue = (weir_queue){.type = queue->type};
}

void weir_queue_free(weir_queue *queue) {
    weir_queue_drop(queue, queue->count);
    weir_handle_unref(queue->store);
    *queue = (weir_queue){.type = queue->type};
}

const weir_type *weir__vec_type(const weir_vec *vec) {
    if (!vec->owner || vec->owner->destroy != destroy_vec)
        return NULL;
    return ((const struct store *)vec->owner->data)->type;
}
