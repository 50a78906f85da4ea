/* Pipelines across threads. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/bench/bench.h"

enum {
    PRODUCERS = 4,
    FINE_ROUNDS = 112,
    COARSE_ROUNDS = 9000
};

static int count_up(void *end, void *next, void *out) {
    if (*(uint64_t *)next == *(uint64_t *)end)
        return WEIR_STOP;
    *(uint64_t *)out = (*(uint64_t *)next)++;
    return 0;
}

static uint64_t boundary(void) {
    uint64_t end = scaled(10 * MILLION);
    weir_flow *counter = weir_generate(&weir_u64_type, &weir_u64_type, NULL, count_up, &end);
    return sum_of(weir_flow_on(weir_worker(0), counter));
}

struct fan {
    weir_channel *channel;
    int producing;
};

static void *produce(void *ctx) {
    struct fan *fan = ctx;
    weir_channel *channel = fan->channel;
    for (uint64_t i = 0, end = scaled(MILLION); i < end; i++)
        must(weir_channel_send_blocking(channel, &i));
    if (__atomic_sub_fetch(&fan->producing, 1, __ATOMIC_ACQ_REL) == 0)
        weir_channel_close(channel);
    return NULL;
}

static uint64_t fanin(void) {
    struct fan fan = {weir_channel_new(&weir_u64_type, 1024), PRODUCERS};
    pthread_t producers[PRODUCERS];
    for (int i = 0; i < PRODUCERS; i++)
        if (pthread_create(&producers[i], NULL, produce, &fan) != 0)
            abort();
    uint64_t sum = sum_of(weir_from_channel(fan.channel));
    for (int i = 0; i < PRODUCERS; i++)
        pthread_join(producers[i], NULL);
    weir_channel_unref(fan.channel);
    return sum;
}

static int work(void *rounds, const void *item, void *out) {
    uint64_t hash = *(const uint64_t *)item + 1;
    for (int left = *(int *)rounds; left > 0; left--)
        hash = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9U;
    *(uint64_t *)out = hash;
    return 0;
}

static int mix_in(void *ctx, const void *item, void *mix) {
    (void)ctx;
    *(uint64_t *)mix = 31 * *(uint64_t *)mix + *(const uint64_t *)item;
    return 0;
}

static uint64_t parmap(size_t items, int rounds) {
    weir_flow *numbers = weir_range(0, (int64_t)scaled(items));
    weir_flow *results = weir_map_parallel(numbers, &weir_u64_type, work, &rounds);
    return value_of(weir_reduce(results, &weir_u64_type, NULL, mix_in, NULL));
}

static uint64_t parmap_fine(void) {
    return parmap(MILLION, FINE_ROUNDS);
}

static uint64_t parmap_coarse(void) {
    return parmap(20000, COARSE_ROUNDS);
}

const struct workload thread_workloads[] = {
    {"boundary", "weir", 1e7, boundary},
    {"fanin", "weir", 4e6, fanin},
    {"parmap-fine", "weir", 1e6, parmap_fine},
    {"parmap-coarse", "weir", 2e4, parmap_coarse},
    {0},
};
