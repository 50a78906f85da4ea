/* A boundary with little or nothing to carry, for its use of the CPU and its delay. */
#include <stdlib.h>

#include "tests/bench/bench.h"

enum {
    TRICKLED = 2000
};

struct pace {
    size_t items;
    weir_duration gap, delays[TRICKLED];
};

static int emit_stamps(weir_proc *p, void *ctx) {
    const struct pace *pace = ctx;
    for (size_t i = 0; i < pace->items; i++) {
        must(weir_await(p, weir_sleep(pace->gap), NULL));
        weir_duration sent = weir_now();
        must(weir_emit(p, &sent));
    }
    return 0;
}

static int note_delay(void *ctx, const void *sent, void *count) {
    struct pace *pace = ctx;
    pace->delays[(*(uint64_t *)count)++] = weir_now() - *(const weir_duration *)sent;
    return 0;
}

static int ascending(const void *left, const void *right) {
    const weir_duration *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

static uint64_t cross(struct pace *pace) {
    weir_flow *stamps = weir_flow_on(weir_worker(0), weir_ap(&weir_u64_type, emit_stamps, pace));
    uint64_t count = value_of(weir_reduce(stamps, &weir_u64_type, NULL, note_delay, pace));
    qsort(pace->delays, count, sizeof *pace->delays, ascending);
    report_delay(pace->delays[count * 99 / 100]);
    return count;
}

static uint64_t trickle(void) {
    return cross(&(struct pace){.items = TRICKLED, .gap = weir_millis(1)});
}

/* Two items, so that the wait after an item counts as well as the wait for the first. */
static uint64_t idle(void) {
    return cross(&(struct pace){.items = 2, .gap = weir_millis(500)});
}

const struct workload paced_workloads[] = {
    {"trickle", "weir", TRICKLED, trickle},
    {"idle", "weir", 2, idle},
    {0},
};
