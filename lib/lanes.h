/* Sixteen bytes at a time, with what every x86-64 and AArch64 has. */
#ifndef WEIR_LIB_LANES_H
#define WEIR_LIB_LANES_H

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "lib/util.h"

enum {
    LANES = 16
};

typedef unsigned char lanes __attribute__((vector_size(LANES)));

/* What comparing gives: each lane all ones or all zeros. */
typedef __typeof__((lanes){0} == 0) lane_truths;

static inline lanes lanes_load(const char *bytes) {
    lanes loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* Bit i is lane i. */
static inline unsigned lanes_mask(lane_truths truths) {
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)truths);
#elif defined(__aarch64__)
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits = vandq_u8((uint8x16_t)truths, weights);
    return vaddv_u8(vget_low_u8(bits)) | (unsigned)vaddv_u8(vget_high_u8(bits)) << 8;
#else
    unsigned mask = 0;
    for (int i = 0; i < LANES; i++)
        mask |= (truths[i] & 1U) << i;
    return mask;
#endif
}

#endif
