/* Bare rings of Concurrency Kit. Whoever finds one empty spins. */
#include <ck_ring.h>
#include <pthread.h>
#include <stdlib.h>

#include "peer.h"

enum {
    SLOTS = 2
};

static struct lane {
    OWN_CACHE_LINES ck_ring_t ring;
    OWN_CACHE_LINES ck_ring_buffer_t slots[SLOTS];
} there, back;

/* There is one ball, so a lane is never full. */
static void give(struct lane *lane, uintptr_t ball) {
    ck_ring_enqueue_spsc(&lane->ring, lane->slots, (void *)ball);
}

static uintptr_t take(struct lane *lane) {
    void *ball;
    while (!ck_ring_dequeue_spsc(&lane->ring, lane->slots, &ball))
        ck_pr_stall();
    return (uintptr_t)ball;
}

static void *answer(void *unused) {
    for (int i = 0; i < TRIPS; i++)
        give(&back, take(&there) + 1);
    return unused;
}

static uint64_t pingpong2(void) {
    pthread_t other;
    uintptr_t ball = 0;
    ck_ring_init(&there.ring, SLOTS);
    ck_ring_init(&back.ring, SLOTS);
    if (pthread_create(&other, NULL, answer, NULL) != 0)
        abort();
    for (int i = 0; i < TRIPS; i++) {
        give(&there, ball);
        ball = take(&back);
    }
    pthread_join(other, NULL);
    return ball;
}

const struct workload workloads[] = {
    {"pingpong2", "ck_ring-spin", TRIPS, pingpong2, NULL},
    {0},
};
