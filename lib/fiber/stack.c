/*
 * A process may have about 65,000 mappings. Stacks that lie side by side merge into one if their
 * guards are installed with madvise (Linux 6.13), while an mprotect guard costs two mappings a
 * stack. Unmapping one stack would split a mapping too, so a stack that is not needed gives up its
 * pages and keeps its addresses.
 */
#include "lib/fiber/stack.h"

#include <sys/mman.h>

#ifdef HAVE_VALGRIND_VALGRIND_H
#include <valgrind/valgrind.h>
#else
#define VALGRIND_STACK_REGISTER(start, end) 0
#define VALGRIND_STACK_DEREGISTER(id)
#endif

#include "lib/alloc.h"

/* The most that -fstack-clash-protection may skip without probing, which is on AArch64. */
#define GUARD_SIZE ((size_t)64 << 10)

enum {
    POPULATE_READ = 22,
    GUARD_INSTALL = 102,
    SIZE_CLASSES = 31
};

/* `spare` always has room for every stack of its size, so that returning one needs no memory. */
static struct pool {
    char **spare;
    size_t spare_count, total, room;
} pools[SIZE_CLASSES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_pools(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_pools(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void init(void) {
    pthread_atfork(lock_pools, unlock_pools, unlock_pools);
}

/* An emulator may accept the advice and ignore it, so the first guard is tested. */
static bool install_guard(char *guard) {
    static enum {
        UNTRIED,
        WORKS,
        IGNORED
    } advice;
    if (advice != IGNORED && madvise(guard, GUARD_SIZE, GUARD_INSTALL) == 0) {
        if (advice == UNTRIED)
            advice =
                madvise(guard, GUARD_SIZE, POPULATE_READ) < 0 && errno == EFAULT ? WORKS : IGNORED;
        if (advice == WORKS)
            return true;
    }
    return mprotect(guard, GUARD_SIZE, PROT_NONE) == 0;
}

static bool reserve_place(struct pool *pool) {
    if (pool->total < pool->room)
        return true;
    size_t room = max_size(64, 2 * pool->room);
    char **spare = (char **)weir__alloc(room * sizeof *spare);
    if (!spare)
        return false;
    weir__free((void *)pool->spare,
               pool->room * sizeof *spare); /* empty, or none would be mapped */
    pool->spare = spare;
    pool->room = room;
    return true;
}

static char *map_stack(struct pool *pool, size_t size) {
    if (!reserve_place(pool))
        return NULL;
    char *guard = mmap(NULL, GUARD_SIZE + size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED)
        return NULL;
    if (!install_guard(guard)) {
        munmap(guard, GUARD_SIZE + size);
        return NULL;
    }
    pool->total++;
    return guard + GUARD_SIZE;
}

struct weir__stack *weir__stack_from_pool(size_t size) {
    struct pool *pool = &pools[__builtin_ctzl(size)];
    weir__thread_enroll();
    lock_pools();
    char *bottom = pool->spare_count ? pool->spare[--pool->spare_count] : map_stack(pool, size);
    size_t total = pool->total;
    unlock_pools();
    if (!bottom) {
        weir_fail(
            WEIR_ENOMEM,
            "no stack of %zu KiB for one more fiber than %zu: out of memory, of address space "
            "or of mappings (vm.max_map_count)",
            size >> 10, total);
        return NULL;
    }
    struct weir__stack *stack = (struct weir__stack *)(bottom + size) - 1;
    *stack = (struct weir__stack){.size = size};
    stack->valgrind_id = VALGRIND_STACK_REGISTER(bottom, bottom + size - 1);
    return stack;
}

void weir__stack_to_pool(struct weir__stack *stack) {
    char *bottom = stack_bottom(stack);
    size_t size = stack->size;
    struct pool *pool = &pools[__builtin_ctzl(size)];
    VALGRIND_STACK_DEREGISTER(stack->valgrind_id);
    madvise(bottom, size, MADV_DONTNEED);
    lock_pools();
    pool->spare[pool->spare_count++] = bottom;
    unlock_pools();
}

void weir__stacks_flush(void) {
    for (struct weir__stack *stack; (stack = weir__this.stacks);) {
        weir__this.stacks = stack->next;
        weir__stack_to_pool(stack);
    }
    weir__this.stack_count = 0;
}

void weir__stacks_unmap(void) {
    lock_pools();
    for (size_t i = 0; i < SIZE_CLASSES; i++) {
        struct pool *pool = &pools[i];
        for (; pool->spare_count; pool->total--)
            munmap(pool->spare[--pool->spare_count] - GUARD_SIZE, GUARD_SIZE + ((size_t)1 << i));
        if (!pool->total) {
            weir__free((void *)pool->spare, pool->room * sizeof *pool->spare);
            *pool = (struct pool){0};
        }
    }
    unlock_pools();
}
