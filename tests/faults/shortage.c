#include "tests/faults/shortage.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/error.h>
#include <weir/memory.h>

/* Relaxed, so that the counts order nothing that TSan should find unordered. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_RELAXED)

static struct shortage current;
static size_t requests, blocks;

void shortage_begin(struct shortage shortage) {
    STORE(requests, 0);
    STORE(current.granted, shortage.granted);
    STORE(current.refused, shortage.refused);
    STORE(current.of, shortage.of);
}

size_t shortage_end(void) {
    STORE(current.of, NO_SUPPLY);
    return LOAD(requests);
}

bool shortage_has_struck(void) {
    return LOAD(requests) > LOAD(current.granted);
}

bool is_refused(enum supply supply) {
    if (LOAD(current.of) != supply)
        return false;
    size_t before = ADD(requests, 1), granted = LOAD(current.granted);
    return before >= granted && before - granted < LOAD(current.refused);
}

/* The size is kept behind the block, so an overrun spoils it. */
static void *allocate(void *ctx, size_t size, size_t align) {
    void *block;
    (void)ctx;
    if (is_refused(MEMORY) || posix_memalign(&block, align, size + sizeof size) != 0)
        return NULL;
    memcpy((char *)block + size, &size, sizeof size);
    ADD(blocks, 1);
    return block;
}

static void deallocate(void *ctx, void *block, size_t size) {
    (void)ctx;
    if (memcmp((char *)block + size, &size, sizeof size) != 0) {
        (void)fprintf(stderr, "a block of another size was freed as one of %zu\n", size);
        abort();
    }
    ADD(blocks, (size_t)-1);
    free(block);
}

void heap_install(bool no_caches) {
    if (weir_set_allocator(&(weir_allocator){allocate, deallocate, .no_caches = no_caches}, NULL) <
        0)
        errx(EXIT_FAILURE, "%s", weir_error_message());
}

size_t heap_blocks(void) {
    return LOAD(blocks);
}
