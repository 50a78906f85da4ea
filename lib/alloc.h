/*
 * All of weir's memory. Descriptions and nodes come and go per item in some pipelines, so each
 * thread keeps small freed blocks for reuse. A block may be freed on any thread, with its size.
 */
#ifndef WEIR_LIB_ALLOC_H
#define WEIR_LIB_ALLOC_H

#include "lib/thread.h"
#include "lib/util.h"

/* Sanitizers must see every allocation. */
#define CACHED_BLOCK_MAX (WEIR_ASAN ? 0 : (size_t)BLOCK_STEP * (BLOCK_CLASSES - 1))

void *weir__alloc_fresh(size_t size) __attribute__((malloc));
/* weir__alloc, on cache lines of its own: for what several threads write. */
void *weir__alloc_lines(size_t size) __attribute__((malloc));

void weir__free_for_good(void *block, size_t size);

bool weir__is_from_malloc(const void *block);

/* Whether the allocator, and not just the reserve, has some memory to give. */
bool weir__allocator_has_room(void);

/* Begin and end this thread's enrolment: its caches, and its own count of blocks. */
void weir__blocks_enable(void);
void weir__blocks_flush(void);

/* Sets the current error, with no allocation, and returns WEIR_ENOMEM. */
int weir__no_memory(void);

static inline struct block_cache *block_cache_for(size_t size) {
    return &weir__this.blocks[(size + BLOCK_STEP - 1) / BLOCK_STEP];
}

/* Uninitialized and aligned to WEIR_MAX_ALIGN; NULL if memory ran out. `size` is above 0. */
static ALWAYS_INLINE void *weir__alloc(size_t size) {
    if (likely(size <= CACHED_BLOCK_MAX)) {
        struct block_cache *cache = block_cache_for(size);
        void **block = cache->first;
        if (likely(block)) {
            cache->first = *block;
            cache->room++;
            return block;
        }
    }
    return weir__alloc_fresh(size);
}

static ALWAYS_INLINE void weir__free(void *block, size_t size) {
    if (likely(size <= CACHED_BLOCK_MAX && block)) {
        struct block_cache *cache = block_cache_for(size);
        if (likely(cache->room)) {
            *(void **)block = cache->first;
            cache->first = block;
            cache->room--;
            return;
        }
    }
    weir__free_for_good(block, size);
}

/* Zeroed; NULL, with the current error set, if memory ran out. */
static inline void *weir__new(size_t size) {
    void *block = weir__alloc(size);
    if (likely(block))
        return memset(block, 0, size);
    weir__no_memory();
    return NULL;
}

/* Counts: the holder of the only reference needs no atomic write to give it up. */
static inline void count_up(uint32_t *refs) {
    if (is_only_thread())
        ++*refs;
    else
        __atomic_fetch_add(refs, 1, __ATOMIC_RELAXED);
}

static inline bool count_is_one(const uint32_t *refs) {
    return __atomic_load_n(refs, __ATOMIC_ACQUIRE) == 1;
}

/* Whether that was the last reference. */
static inline bool count_down(uint32_t *refs) {
    return count_is_one(refs) ||
           (is_only_thread() ? --*refs : __atomic_sub_fetch(refs, 1, __ATOMIC_ACQ_REL)) == 0;
}

#endif
