/* XXH3 with a secret drawn for each process. */
#ifndef WEIR_LIB_HASH_H
#define WEIR_LIB_HASH_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <weir/base.h>

extern unsigned char weir__hash_secret[XXH3_SECRET_SIZE_MIN];

/* Call before the first hash_bytes; any thread, any number of times. */
void weir__hash_prepare(void);

static inline uint64_t hash_bytes(const void *data, size_t size) {
    return XXH3_64bits_withSecret(data, size, weir__hash_secret, sizeof weir__hash_secret);
}

/* With the length known, all of XXH3 that is left is one wide multiplication and a mix. */
static inline __attribute__((always_inline, flatten)) uint32_t hash_pair(uint64_t a, uint64_t b) {
    const uint64_t pair[] = {a, b};
    return (uint32_t)XXH3_64bits_withSecret(pair, sizeof pair, weir__hash_secret,
                                            sizeof weir__hash_secret);
}

#endif
