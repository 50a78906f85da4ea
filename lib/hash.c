#include "lib/hash.h"

#include <pthread.h>
#include <sys/auxv.h>

#include <weir/type.h>

unsigned char weir__hash_secret[XXH3_SECRET_SIZE_MIN];

/* The kernel hands every process 16 random bytes, so drawing the secret cannot fail. */
static void draw_secret(void) {
    const void *entropy = (const void *)getauxval(AT_RANDOM); // NOLINT(performance-no-int-to-ptr)
    uint64_t seed = XXH3_64bits(entropy, 16);
    for (size_t at = 0; at < sizeof weir__hash_secret; at += sizeof seed) {
        uint64_t word = XXH3_64bits_withSeed(&at, sizeof at, seed);
        memcpy(weir__hash_secret + at, &word, sizeof word);
    }
}

void weir__hash_prepare(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, draw_secret);
}

uint64_t weir_hash(const void *data, size_t size) {
    weir__hash_prepare();
    return hash_bytes(data, data ? size : 0);
}
