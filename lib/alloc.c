#include "lib/alloc.h"

#include <stdlib.h>

#include "lib/error.h"

/* With BLOCK_CLASSES, this bounds a thread's cache at about 2 MiB. */
enum {
    BLOCKS_PER_CLASS = 512
};

void *weir__alloc_fresh(size_t size) {
    if (size > CACHED_BLOCK_MAX)
        return malloc(size);
    weir__thread_enroll();
    return malloc((size + BLOCK_STEP - 1) / BLOCK_STEP * BLOCK_STEP);
}

void *weir__alloc_lines(size_t size) {
    return aligned_alloc(64, (size + 63) / 64 * 64);
}

void weir__free_for_good(void *block) {
    free(block);
}

void weir__blocks_enable(void) {
    for (size_t i = 0; i < BLOCK_CLASSES; i++)
        weir__this.blocks[i].room = BLOCKS_PER_CLASS;
}

void weir__blocks_flush(void) {
    for (size_t i = 0; i < BLOCK_CLASSES; i++) {
        for (void **block = weir__this.blocks[i].first, **next; block; block = next) {
            next = *block;
            free(block);
        }
        weir__this.blocks[i] = (struct block_cache){0};
    }
}

int weir__no_memory(void) {
    return weir_throw(weir__bare(WEIR_ENOMEM));
}
