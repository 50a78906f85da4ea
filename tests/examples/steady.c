/*
 * Steady streaming allocates nothing. Buffers grow while a pipeline warms up, and with threads the
 * moment at which they do is up to the scheduler. So each pipeline gives a few hundred thousand
 * items, and after the first quarter may allocate only as often as such growth explains.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <weir/weir.h>

enum {
    LINES = 400000,
    LATE_GROWTH = 64, /* fewer than there are reads, and far fewer than there are chunks */
    /* A line that straddles two reads needs a block of its own while the last such is still held. */
    PER_READ = LINES / 1000,
};

static long allocations;

static void count_allocation(void) {
    __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
}

static long allocations_so_far(void) {
    return __atomic_load_n(&allocations, __ATOMIC_RELAXED);
}

#ifdef __has_feature
#define HAS_FEATURE(feature) __has_feature(feature)
#else
#define HAS_FEATURE(feature) 0
#endif

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&       \
    !HAS_FEATURE(address_sanitizer) && !HAS_FEATURE(thread_sanitizer)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

void *malloc(size_t size) {
    count_allocation();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    count_allocation();
    return __libc_calloc(count, size);
}

void *realloc(void *block, size_t size) {
    count_allocation();
    return __libc_realloc(block, size);
}
#endif

/* Not under a sanitizer or valgrind, which have a malloc of their own. */
static bool can_count(void) {
    (void)count_allocation;
    long before = allocations_so_far();
    weir_handle_unref(weir_handle_new(1 << 20, NULL));
    return allocations_so_far() > before;
}

static char path[] = "weir-steady-XXXXXX";

static bool write_lines(void) {
    int fd = mkstemp(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    for (int i = 0; file && i < LINES; i++)
        fprintf(file, "line %6d of a file that is long enough to fill many buffers\n", i);
    return file && fclose(file) == 0;
}

static int length_of(void *ctx, const void *line, void *out) {
    (void)ctx;
    *(int64_t *)out = (int64_t)((const weir_bytes *)line)->size;
    return 0;
}

static weir_flow *just(void *ctx, const void *number) {
    (void)ctx;
    return weir_range(*(const int64_t *)number, *(const int64_t *)number + 1);
}

static weir_flow *lines(void) {
    return weir_lines(weir_read_file(path));
}

static weir_flow *across(void) {
    return weir_flow_on(weir_worker(0), lines());
}

static int negate(void *ctx, const void *number, void *out) {
    (void)ctx;
    *(int64_t *)out = -*(const int64_t *)number;
    return 0;
}

static weir_flow *in_parallel(void) {
    return weir_map_parallel(weir_range(0, LINES), &weir_i64_type, negate, NULL);
}

static weir_flow *flat_mapped(void) {
    return weir_flat_map(weir_range(0, LINES), 4, &weir_i64_type, just, NULL);
}

static weir_flow *all_together(void) {
    weir_flow *lengths = weir_map_parallel(across(), &weir_i64_type, length_of, NULL);
    return weir_flat_map(lengths, 4, &weir_i64_type, just, NULL);
}

struct watch {
    long items, when_warm, at_last;
};

static int watch_item(void *ctx, const void *item) {
    struct watch *watch = ctx;
    (void)item;
    if (++watch->items == LINES / 4)
        watch->when_warm = allocations_so_far();
    watch->at_last = allocations_so_far();
    return 0;
}

static const struct {
    const char *name;
    weir_flow *(*make)(void);
    long allowed;
} cases[] = {
    {"the lines of a file", lines, 0},
    {"flat_map", flat_mapped, 0},
    {"a boundary", across, LATE_GROWTH},
    {"a parallel map", in_parallel, LATE_GROWTH},
    {"all of these together", all_together, LATE_GROWTH + PER_READ},
};

static bool stays_steady(size_t index) {
    struct watch watch = {0};
    int result = weir_run(weir_for_each(cases[index].make(), watch_item, &watch), NULL);
    long late = watch.at_last - watch.when_warm;
    bool ok = result == 0 && watch.items == LINES && late <= cases[index].allowed;
    printf("%s %zu - no allocation per item in %s\n", ok ? "ok" : "not ok", index + 1,
           cases[index].name);
    printf("# %ld allocations once warm; %ld items; result %d\n", late, watch.items, result);
    return ok;
}

int main(void) {
    size_t count = sizeof cases / sizeof *cases, passed = 0;
    if (!can_count()) {
        puts("1..0 # SKIP malloc cannot be counted in this build");
        return 0;
    }
    /* As many batches on any machine. */
    if (weir_executor_limit(weir_cpu(), 2, WEIR_FOREVER) == 0 && write_lines())
        for (size_t i = 0; i < count; i++)
            passed += stays_steady(i);
    printf("1..%zu\n", count);
    unlink(path);
    weir_shutdown();
    return passed != count;
}
