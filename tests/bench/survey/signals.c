/* Continuous flows and publishers. Where there is an atom, an item is a write and a read. */
#include "survey.h"

struct graph {
    size_t n;
    weir_atom *atom;
    weir_store *store;
    weir_flow *output;
};

static int write_and_read(weir_proc *p, void *ctx, void *out) {
    struct graph *graph = ctx;
    weir_cursor *cursor = weir_cursor_open(p, graph->output);
    uint64_t sum = 0, value;
    must(weir_next(cursor, &value));
    for (uint64_t x = 0; x < graph->n; x++) {
        must(graph->atom ? weir_atom_set(graph->atom, &x) : weir_store_append(graph->store, &x));
        must(weir_next(cursor, &value));
        sum += value;
    }
    return give(out, sum);
}

static weir_atom *atom;

static weir_flow *watch_new_atom(void) {
    atom = must_have(weir_atom_new(NUMBER, &(int64_t){-1}));
    return weir_watch(atom);
}

static uint64_t follow_writes(weir_flow *output, size_t n) {
    struct graph graph = {.n = n, .atom = atom, .output = output};
    uint64_t sum = value_of(weir_sp(NUMBER, write_and_read, &graph));
    weir_atom_unref(atom);
    return sum;
}

CASE("watch", plain_locked) {
    return follow_writes(watch_new_atom(), n);
}

CASE("signal", plain_locked) {
    return follow_writes(weir_signal(watch_new_atom(), NULL, NULL), n);
}

CASE("latest", plain_double) {
    weir_flow *in = watch_new_atom();
    return follow_writes(weir_latest(WEIR_FLOWS(weir_ref(in), in), NUMBER, add_values, NULL), n);
}

PLAIN(plain_20_steps, for (int stage = 0; stage < 20; stage++) x = opaque(x); sum += x)

CASE("latest/20-shared-stages", plain_20_steps) {
    weir_flow *flow = watch_new_atom();
    for (int stage = 0; stage < 20; stage++)
        flow = weir_signal(weir_latest(&flow, 1, NUMBER, add_values, NULL), NULL, NULL);
    return follow_writes(flow, n);
}

static int triple_tracked(weir_tracker *tracker, void *in, void *out) {
    uint64_t x;
    must(weir_track(tracker, in, &x));
    return triple(NULL, &x, out);
}

CASE("cp", plain_triple) {
    weir_flow *in = watch_new_atom();
    uint64_t sum = follow_writes(weir_cp(NUMBER, triple_tracked, in), n);
    weir_unref(in);
    return sum;
}

CASE("store_read", plain_locked) {
    weir_store *store = must_have(weir_store_new(NUMBER, &(uint64_t){0}, add, NULL));
    struct graph graph = {.n = n, .store = store, .output = weir_store_read(store)};
    uint64_t sum = value_of(weir_sp(NUMBER, write_and_read, &graph));
    weir_store_unref(store);
    return sum;
}

PLAIN(plain_one_less, sum += x - 1)

CASE("sample", plain_one_less) {
    weir_flow *in = watch_new_atom();
    weir_atom_unref(atom);
    return sum_of(weir_sample(&in, 1, numbers(n), NUMBER, add_values, NULL));
}

FLOW_CASE("hold", plain_sum) {
    return weir_hold(numbers(n), &(uint64_t){0});
}

FLOW_CASE("stream", plain_sum) {
    return weir_stream(numbers(n), 1);
}

CASE("stream/2-subscribers", plain_double) {
    weir_flow *shared = weir_stream(numbers(n), 2);
    weir_task *first = summing(weir_ref(shared));
    return value_of(weir_join(WEIR_TASKS(first, summing(shared)), NUMBER, add_values, NULL));
}

static int boot(weir_scope *scope, void *in, void *out) {
    weir_unref(weir_scope_stream(scope, in));
    return 0;
}

CASE("reactor", plain_sum) {
    uint64_t sum = 0;
    weir_flow *in = weir_tap(numbers(n), add_to, &sum);
    must(weir_run(weir_reactor(&weir_void_type, boot, in), NULL));
    return sum;
}
