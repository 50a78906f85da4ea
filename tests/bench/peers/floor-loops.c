/*
 * Floors on one thread. A floor does a workload's essential work, with no cancellation, errors or
 * fairness: `loop` is fused, `fnptr` makes an indirect call for each stage and item, and `chunk`
 * makes a call for each stage and 250 items.
 */
#include "peer.h"

enum {
    ITEMS = 10 * MILLION,
    HALF = ITEMS / 2,
    CHUNK = 250,
    GROUPS = 1000,
    LAYERS = 10,
    WIDTH = 100
};

typedef uint64_t unary_fn(uint64_t);
typedef uint64_t binary_fn(uint64_t, uint64_t);

static uint64_t x[ITEMS];

static void fill_input(void) {
    for (uint64_t i = 0; i < ITEMS; i++)
        x[i] = (uint32_t)(i * 2654435761U);
}

static uint64_t triple(uint64_t v) {
    return 3 * v + 1;
}
static uint64_t is_even(uint64_t v) {
    return v % 2 == 0;
}
static uint64_t halve(uint64_t v) {
    return v >> 1;
}
static uint64_t add(uint64_t a, uint64_t b) {
    return a + b;
}
static uint64_t differ(uint64_t a, uint64_t b) {
    return a ^ b;
}

static unary_fn *opaque_unary(unary_fn *fn) {
    OPAQUE(fn);
    return fn;
}

static binary_fn *opaque_binary(binary_fn *fn) {
    OPAQUE(fn);
    return fn;
}

static uint64_t chain_loop(void) {
    uint64_t sum = 0;
    for (int i = 0; i < ITEMS; i++) {
        uint64_t v = triple(x[i]);
        sum += halve(v) & ((v & 1) - 1);
    }
    return sum;
}

static uint64_t chain_fnptr(void) {
    unary_fn *first = opaque_unary(triple), *keep = opaque_unary(is_even);
    unary_fn *second = opaque_unary(halve);
    binary_fn *reduce = opaque_binary(add);
    uint64_t sum = 0;
    for (int i = 0; i < ITEMS; i++) {
        uint64_t v = first(x[i]);
        if (keep(v))
            sum = reduce(sum, second(v));
    }
    return sum;
}

/* Each gives the number of items that it wrote. */
#define KERNEL(name, each_item)                                                                    \
    __attribute__((noinline)) static int name(const uint64_t *restrict in, uint64_t *restrict out, \
                                              int count) {                                         \
        int written = 0;                                                                           \
        for (int i = 0; i < count; i++) {                                                          \
            each_item;                                                                             \
        }                                                                                          \
        return written;                                                                            \
    }

KERNEL(triple_all, out[written++] = triple(in[i]))
KERNEL(keep_even, out[written] = in[i]; written += is_even(in[i]))
KERNEL(halve_all, out[written++] = halve(in[i]))
KERNEL(add_all, *out += in[i])

static uint64_t chain_chunk(void) {
    uint64_t sum = 0, a[CHUNK], b[CHUNK];
    for (int i = 0; i < ITEMS; i += CHUNK) {
        int count = CHUNK;
        OPAQUE(count);
        add_all(a, &sum, halve_all(b, a, keep_even(a, b, triple_all(x + i, a, count))));
    }
    return sum;
}

static uint64_t flatmap(void) {
    uint64_t sum = 0;
    for (uint64_t i = 0; i < MILLION; i++) {
        uint64_t count = 4;
        OPAQUE(count);
        for (uint64_t j = 0; j < count; j++) {
            sum += 4 * i + j;
            OPAQUE(sum);
        }
    }
    return sum;
}

static uint64_t zip_loop(void) {
    uint64_t sum = 0;
    for (int i = 0; i < HALF; i++)
        sum += x[i] ^ x[HALF + i];
    return sum;
}

static uint64_t zip_fnptr(void) {
    binary_fn *combine = opaque_binary(differ), *reduce = opaque_binary(add);
    uint64_t sum = 0;
    for (int i = 0; i < HALF; i++)
        sum = reduce(sum, combine(x[i], x[HALF + i]));
    return sum;
}

static uint64_t groupby(void) {
    uint64_t totals[GROUPS] = {0}, sum = 0;
    for (int i = 0; i < HALF; i++)
        totals[x[i] % GROUPS] += x[i];
    for (uint64_t key = 0; key < GROUPS; key++)
        sum += (key + 1) * totals[key];
    return sum;
}

static uint64_t diamond(void) {
    binary_fn *node = opaque_binary(add);
    uint64_t sum = 0;
    for (uint64_t source = 1; source <= MILLION; source++)
        sum = node(sum, node(node(source, 1), node(source, source)));
    return sum;
}

static uint64_t grid(void) {
    binary_fn *node = opaque_binary(add);
    uint64_t sum = 0, v[LAYERS][WIDTH];
    for (uint64_t source = 1; source <= 2000; source++) {
        for (uint64_t j = 0; j < WIDTH; j++)
            v[0][j] = node(source, j);
        for (int d = 1; d < LAYERS; d++)
            for (int j = 0; j < WIDTH; j++)
                v[d][j] = node(v[d - 1][j], v[d - 1][j + 1 == WIDTH ? 0 : j + 1]);
        for (int j = 0; j < WIDTH; j++)
            sum += v[LAYERS - 1][j];
    }
    return sum;
}

const struct workload workloads[] = {
    {"chain", "floor-loop", ITEMS, chain_loop, fill_input},
    {"chain", "floor-fnptr", ITEMS, chain_fnptr, fill_input},
    {"chain", "floor-chunk", ITEMS, chain_chunk, fill_input},
    {"flatmap", "floor-loop", 4e6, flatmap, NULL},
    {"zip", "floor-loop", HALF, zip_loop, fill_input},
    {"zip", "floor-fnptr", HALF, zip_fnptr, fill_input},
    {"groupby", "floor-array", HALF, groupby, fill_input},
    {"diamond", "floor-fnptr", 1e6, diamond, NULL},
    {"grid", "floor-fnptr", 2e6, grid, NULL},
    {0},
};
