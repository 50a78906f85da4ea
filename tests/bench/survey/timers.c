/* Stages that keep time, and many timers. No case waits: delays are tiny, distant or virtual. */
#include <stdlib.h>

#include "survey.h"

#define DISTANT (1000 * WEIR_SECOND)

CASE("batch", plain_sum) {
    return sum_of_vecs(weir_batch(numbers(n), 256, DISTANT));
}

CASE("batch/impure", plain_sum) {
    return sum_of_vecs(weir_batch(generated(n), 256, DISTANT));
}

CASE("window", plain_sum) {
    return sum_of_vecs(weir_window(numbers(n), DISTANT, 256));
}

FLOW_CASE("delay", plain_sum) {
    return weir_delay(numbers(n), 1);
}

CASE("debounce", plain_last) {
    return value_of(weir_last(weir_debounce(numbers(n), DISTANT)));
}

CASE("throttle", plain_last) {
    return value_of(weir_last(weir_throttle(numbers(n), weir_micros(10))));
}

FLOW_CASE("rate_limit", plain_sum) {
    return weir_rate_limit(numbers(n), 1, n);
}

FLOW_CASE("idle_timeout", plain_sum) {
    return weir_idle_timeout(numbers(n), DISTANT);
}

PLAIN(plain_ticks, sum += x + 1)

CASE("ticker", plain_ticks) {
    return virtual_value_of(summing(weir_take(weir_ticker(WEIR_SECOND), n)));
}

static uint64_t delay_of(uint64_t x) {
    return 1 + scramble(x);
}

/* A checksum that shows the order. */
static int chain(void *ctx, const void *item, void *acc) {
    return give(acc, 31 * number_at(acc) + number_at(item));
}

/* A binary heap of all the deadlines, emptied in order. */
static uint64_t plain_heap(size_t n) {
    uint64_t *heap = must_have(calloc(n + 1, sizeof *heap)), sum = 0;
    for (size_t count = 1; count <= n; count++) {
        uint64_t deadline = delay_of(count - 1);
        size_t at = count;
        for (; at > 1 && heap[at / 2] > deadline; at /= 2)
            heap[at] = heap[at / 2];
        heap[at] = deadline;
    }
    while (n > 0) {
        chain(NULL, &heap[1], &sum);
        uint64_t last = heap[n--];
        size_t at = 1;
        for (size_t child = 2; child <= n; at = child, child *= 2) {
            child += child < n && heap[child + 1] < heap[child];
            if (heap[child] >= last)
                break;
            heap[at] = heap[child];
        }
        heap[at] = last;
    }
    free(heap);
    return sum;
}

static weir_task *sleep_for(void *ctx, const void *item) {
    uint64_t delay = delay_of(number_at(item));
    return weir_seq(weir_sleep(delay), constant(delay));
}

CASE("sleep/a-million-pending", plain_heap, .items = MILLION) {
    weir_flow *woken =
        weir_map_async_unordered(numbers(n), WEIR_UNBOUNDED, NUMBER, sleep_for, NULL);
    return virtual_value_of(weir_reduce(woken, NUMBER, NULL, chain, NULL));
}
