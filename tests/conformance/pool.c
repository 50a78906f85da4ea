#include "tests/conformance/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct block {
    struct block *older;
    void (*destroy)(void *);
    max_align_t data[];
};

static struct block *newest;
static size_t block_count;

void *pool_alloc_owning(size_t size, void (*destroy)(void *)) {
    struct block *block = calloc(1, sizeof *block + size);
    if (!block) {
        perror("scenario");
        abort();
    }
    block->older = newest;
    block->destroy = destroy;
    newest = block;
    block_count++;
    return block->data;
}

void *pool_alloc(size_t size) {
    return pool_alloc_owning(size, NULL);
}

char *pool_printf(const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = pool_alloc(size);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

size_t pool_mark(void) {
    return block_count;
}

void pool_release(size_t mark) {
    for (; block_count > mark; block_count--) {
        struct block *block = newest;
        newest = block->older;
        if (block->destroy)
            block->destroy(block->data);
        free(block);
    }
}
