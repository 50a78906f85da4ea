/* The count of every item, and the ways in which a round is run, disturbed and judged. */
#include "tests/stress/round.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void round_fail(const struct round *round, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fprintf(stderr, "stress: SEED=%" PRIu64 ": ", round->seed);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\n  %d items through%s\n", round->count, round->graph);
    va_end(arguments);
    _exit(1);
}

static int scatter(uint64_t number, int limit) {
    number = (number ^ number >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    number = (number ^ number >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return (int)((number >> 32) % (uint64_t)limit);
}

int draw(struct round *round, int limit) {
    return scatter(round->seed << 16 ^ round->random++, limit);
}

int draw_for(const struct item *item, int salt, int limit) {
    return scatter(item->round->seed << 24 ^ (uint64_t)(item->number << 8 | salt), limit);
}

void round_init(struct round *round, const struct commons *commons, uint64_t seed) {
    *round = (struct round){.commons = commons, .seed = seed, .is_ordered = true};
    round->count = 2 + draw(round, draw(round, 16) ? 60 : MOST_ITEMS - 1);
    round->fails_at = draw(round, 5) ? NONE : draw(round, round->count);
    round->stops_after = draw(round, 8) ? NONE : 1 + draw(round, round->count);
}

/* No count is ever acquired but by the judge, so counting hides no race from TSan. */
struct item item_new(struct round *round, int lane, int number) {
    int *owned = malloc(sizeof *owned);
    if (!owned)
        round_fail(round, "out of memory");
    *owned = number;
    atomic_fetch_add_explicit(&round->copies[number], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&round->unreleased, 1, memory_order_relaxed);
    return (struct item){round, lane, number, owned};
}

static void release(void *round) {
    atomic_fetch_sub_explicit(&((struct round *)round)->unreleased, 1, memory_order_release);
}

static int copy_items(void *to, const void *from, size_t n) {
    struct item *copy = to;
    for (const struct item *item = from; n > 0; n--, item++) {
        if (item->round && *item->owned != item->number)
            round_fail(item->round, "item %d was used after its drop", item->number);
        *copy++ = item->round ? item_new(item->round, item->lane, item->number) : *item;
    }
    return 0;
}

static void drop_items(void *items, size_t n) {
    for (struct item *item = items; n > 0; n--, item++) {
        struct round *round = item->round;
        if (!round)
            continue;
        if (atomic_fetch_sub_explicit(&round->copies[item->number], 1, memory_order_relaxed) < 1)
            round_fail(round, "item %d was dropped twice", item->number);
        *item->owned = NONE;
        free(item->owned);
        release(round);
    }
}

const weir_type item_type = WEIR_OWNING(struct item, copy_items, drop_items);

int copy_item(void *ctx, const void *item, void *out) {
    (void)ctx;
    return copy_items(out, item, 1);
}

weir_flow *accounted(struct round *round, weir_flow *flow) {
    atomic_fetch_add_explicit(&round->unreleased, 1, memory_order_relaxed);
    return weir_own(flow, round, release);
}

static int consume(void *ctx, const void *value) {
    struct round *round = ctx;
    const struct item *item = value;
    if (item->round != round || *item->owned != item->number)
        round_fail(round, "item %d is another round's, or was dropped", item->number);
    if (round->was_delivered[item->number])
        round_fail(round, "item %d was delivered twice", item->number);
    if (round->is_ordered && item->number < round->next_in_lane[item->lane])
        round_fail(round, "item %d is out of order", item->number);
    round->was_delivered[item->number] = true;
    round->next_in_lane[item->lane] = item->number + 1;
    return ++round->delivered == round->stops_after ? WEIR_STOP : 0;
}

static int leak(void *ctx, const void *item) {
    struct item *kept = ctx;
    return copy_items(kept, item, 1);
}

static weir_flow *with_plant(struct round *round, weir_flow *graph, enum plant plant) {
    static _Thread_local struct item kept;
    struct item twice[2];
    switch (plant) {
    case PLANT_LEAK:
        return weir_tap(graph, leak, &kept);
    case PLANT_DOUBLE_DROP:
        twice[0] = twice[1] = item_new(round, 0, 0);
        drop_items(twice, 2);
        return graph;
    case PLANT_LOSS:
        return weir_skip(graph, 1);
    case PLANT_DISORDER:
        round->next_in_lane[0] = 1;
        return graph;
    case PLANT_HANG:
        return weir_concat(&item_type, WEIR_FLOWS(graph, weir_from_task(weir_never(&item_type))));
    default:
        return graph;
    }
}

struct outcome {
    sem_t known;
    weir_error *error;
};

static void note_outcome(void *ctx, const weir_error *error, const void *value) {
    (void)value;
    struct outcome *outcome = ctx;
    outcome->error = weir_error_ref(error);
    sem_post(&outcome->known);
}

/* Run `task` on a worker, and cancel it from this thread after `micros`. */
static int run_and_cancel(struct round *round, weir_task *task, int micros) {
    struct outcome outcome;
    weir_started *started;
    sem_init(&outcome.known, 0, 0);
    if (weir_start(any_worker(round), task, note_outcome, &outcome, &started) < 0)
        round_fail(round, "it did not start: %s", weir_error_message());
    if (micros)
        usleep((useconds_t)micros);
    weir_cancel(started);
    weir_started_unref(started);
    while (sem_wait(&outcome.known) < 0)
        continue;
    sem_destroy(&outcome.known);
    return weir_throw(outcome.error);
}

/* `*excused` receives the failure that the disturbance, if any, may cause. */
static int run_disturbed(struct round *round, weir_task *task, int *excused) {
    int micros = draw(round, 1 << draw(round, 14));
    switch (draw(round, 8)) {
    case 0:
    case 1:
        *excused = WEIR_ECANCELED;
        return run_and_cancel(round, task, micros);
    case 2:
        *excused = WEIR_ETIMEDOUT;
        return weir_run(weir_timeout(task, weir_micros((uint64_t)micros)), NULL);
    case 3:
        return weir_run(weir_on(any_worker(round), task), NULL);
    default:
        return weir_run(task, NULL);
    }
}

static void judge(const struct round *round, int result, int excused) {
    int expected = round->stops_after == NONE ? round->count : round->stops_after;
    if (result < 0 && result != excused && (result != PLANNED_FAILURE || round->fails_at == NONE))
        round_fail(round, "it failed with %d: %s", result, weir_error_message());
    if (result == 0 && round->delivered != expected)
        round_fail(round, "it succeeded with %d of %d items", round->delivered, expected);
    if (round->fails_at != NONE && round->was_delivered[round->fails_at])
        round_fail(round, "item %d was delivered, though it failed", round->fails_at);
}

bool round_run(struct round *round, weir_flow *graph, enum plant plant) {
    int excused = 0;
    weir_task *task = weir_for_each(with_plant(round, graph, plant), consume, round);
    int result = run_disturbed(round, task, &excused);
    judge(round, result, excused);
    round->has_ended = true;
    /* A publisher's run may end later. If a copy is never dropped, the watchdog says so. */
    while (atomic_load_explicit(&round->unreleased, memory_order_acquire))
        usleep(50);
    return result == 0;
}
