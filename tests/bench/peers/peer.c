/* The main function of every peer in C and C++. */
#include "peer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SECOND = 1000 * MILLION
};

uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static void measure(const struct workload *workload, long runs) {
    if (workload->prepare)
        workload->prepare();
    for (uint64_t first = now_ns(); runs > 0 && now_ns() - first < SECOND; runs--) {
        uint64_t began = now_ns(), checksum = workload->run(), took = now_ns() - began;
        printf("%s %s %.3f %" PRIu64 "\n", workload->name, workload->variant,
               (double)took / workload->operations, checksum);
    }
}

int main(int argc, char **argv) {
    const char *runs = getenv("REPS");
    for (const struct workload *each = workloads; argc == 3 && each->name; each++) {
        if (strcmp(each->name, argv[1]) == 0 && strcmp(each->variant, argv[2]) == 0) {
            measure(each, runs ? strtol(runs, NULL, 10) : 5);
            return 0;
        }
    }
    fputs("no such workload and variant\n", stderr);
    return 2;
}
