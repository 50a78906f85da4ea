/* What the peers in C and C++ share. ../README.md gives the protocol. */
#ifndef TESTS_BENCH_PEER_H
#define TESTS_BENCH_PEER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MILLION = 1000000,
    FINE_ROUNDS = 112,
    COARSE_ROUNDS = 9000,
    COARSE_ITEMS = 20000,
    TRIPS = 200000
};

/* The compiler must assume that `value` has changed. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

#define OWN_CACHE_LINES __attribute__((aligned(128)))

struct workload {
    const char *name, *variant;
    double operations;
    uint64_t (*run)(void); /* gives the checksum */
    void (*prepare)(void); /* not timed; may be NULL */
};

/* Each program defines this, and ends it with a NULL name. */
extern const struct workload workloads[];

uint64_t now_ns(void);

static inline uint64_t work(uint64_t i, int rounds) {
    uint64_t hash = i + 1;
    for (; rounds > 0; rounds--)
        hash = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9U;
    return hash;
}

#ifdef __cplusplus
}
#endif
#endif
