/* Items of other sizes, and counted ones, through the operators that move or hold them. */
#include <string.h>

#include "survey.h"

enum {
    STOCK = 1024, /* items in the array, which is read over and over */
    LARGEST = 256,
};

static const weir_type type_1 = WEIR_PLAIN(char[1]), type_24 = WEIR_PLAIN(char[24]),
                       type_256 = WEIR_PLAIN(char[LARGEST]);

static _Alignas(64) unsigned char stock[STOCK * LARGEST];
static weir_bytes whole, slices[STOCK];

static void fill_stock(size_t n) {
    if (whole.owner)
        return;
    for (size_t i = 0; i < sizeof stock; i++)
        stock[i] = (unsigned char)scramble(i);
    must(weir_bytes_clone(stock, sizeof stock, &whole));
    for (size_t i = 0; i < STOCK; i++)
        slices[i] = (weir_bytes){whole.data + i, scramble(i) % 100, whole.owner};
}

/* Gives the low byte of a slice's size, and the first byte of any other item. */
static inline unsigned char mark_of(const weir_type *type, const void *item) {
    return type == &weir_bytes_type ? (unsigned char)((const weir_bytes *)item)->size
                                    : *(const unsigned char *)item;
}

static inline const void *stock_of(const weir_type *type) {
    return type == &weir_bytes_type ? (const void *)slices : stock;
}

/* Copies each item once, as any stage that keeps or changes it must. */
static inline __attribute__((always_inline)) uint64_t plain_copies(const weir_type *type,
                                                                   size_t size, size_t n) {
    _Alignas(WEIR_MAX_ALIGN) unsigned char copy[LARGEST];
    uint64_t sum = 0;
    for (size_t x = 0; x < n; x++) {
        memcpy(copy, (const char *)stock_of(type) + x % STOCK * size, size);
        escape(copy);
        sum += mark_of(type, copy);
    }
    return sum;
}

static weir_flow *items(const weir_type *type, size_t n) {
    return weir_take(weir_repeat(weir_array(type, stock_of(type), STOCK), WEIR_UNBOUNDED), n);
}

static int add_mark(void *type, const void *item, void *acc) {
    return give(acc, number_at(acc) + mark_of(type, item));
}

static uint64_t marks_of(weir_flow *in) {
    return value_of(weir_reduce(in, NUMBER, NULL, add_mark, (void *)weir_flow_type(in)));
}

static int keep(void *ctx, const void *item) {
    return 1;
}

static int copy_item(void *type, const void *in, void *out) {
    return weir_copy(type, out, in, 1);
}

#define SIZE_CASE(id, title, type, size, flow)                                                     \
    CASE_AT(id, uint64_t, run, size_t n, .name = title, .plain = plain_##size,                     \
            .prepare = fill_stock) {                                                               \
        weir_flow *in = items(type, n);                                                            \
        return marks_of(flow);                                                                     \
    }

#define SIZE_CASES(id, variant, type, size)                                                        \
    static uint64_t plain_##id(size_t n) {                                                         \
        return plain_copies(type, size, n);                                                        \
    }                                                                                              \
    SIZE_CASE(map_##id, "map/" variant, type, id, weir_map(in, type, copy_item, (void *)(type)))   \
    SIZE_CASE(filter_##id, "filter/" variant, type, id, weir_filter(in, keep, NULL))               \
    SIZE_CASE(buffer_##id, "buffer/" variant, type, id, weir_buffer(in, 256))                      \
    SIZE_CASE(flatten_##id, "flatten/" variant, type, id,                                          \
              weir_flatten(weir_partition(in, 64), type))                                          \
    SIZE_CASE(on_##id, "flow_on/" variant, type, id, weir_flow_on(weir_worker(0), in))

SIZE_CASES(tiny, "1-byte", &type_1, 1)
SIZE_CASES(medium, "24-bytes", &type_24, 24)
SIZE_CASES(large, "256-bytes", &type_256, LARGEST)
SIZE_CASES(counted, "slices", &weir_bytes_type, sizeof(weir_bytes))
