/*
 * weir-bench WORKLOAD [VARIANT]: time weir, and print a line for each run, as README.md describes.
 * weir-bench text: write the file that $TEXT must name for the text workloads.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/bench/bench.h"

static size_t scale = 1, input_bytes;
static double measured_instead = -1;
static weir_duration untimed, delay;

int must(int result) {
    if (result >= 0)
        return result;
    (void)fprintf(stderr, "weir-bench: %s\n", weir_error_message());
    exit(1);
}

size_t scaled(size_t count) {
    return count * scale;
}

const uint64_t *input_numbers(void) {
    static uint64_t *numbers;
    if (numbers)
        return numbers;
    weir_duration began = weir_now();
    size_t count = scaled(10 * MILLION);
    input_bytes = count * sizeof *numbers;
    if (!(numbers = malloc(input_bytes)))
        abort();
    for (uint64_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)(i * 2654435761U);
    untimed += weir_now() - began;
    return numbers;
}

uint64_t value_of(weir_task *task) {
    uint64_t value;
    must(weir_run(task, &value));
    return value;
}

static int add(void *ctx, const void *item, void *sum) {
    (void)ctx;
    *(uint64_t *)sum += *(const uint64_t *)item;
    return 0;
}

uint64_t sum_of(weir_flow *numbers) {
    return value_of(weir_reduce(numbers, &weir_u64_type, NULL, add, NULL));
}

int add_values(void *ctx, const void *const *values, size_t count, void *out) {
    uint64_t sum = 0;
    (void)ctx;
    for (size_t i = 0; i < count; i++)
        sum += *(const uint64_t *)values[i];
    *(uint64_t *)out = sum;
    return 0;
}

void report_instead(double per_operation) {
    measured_instead = per_operation;
}

void report_delay(weir_duration p99) {
    delay = p99;
}

double memory_status(const char *field) {
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status || !fread(text, 1, sizeof text - 1, status) || fclose(status) != 0)
        abort();
    const char *found = strstr(text, field);
    if (!found)
        abort();
    return 1024 * strtod(found + strlen(field), NULL);
}

static double cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void run_once(const struct workload *workload, const _Atomic unsigned long *mallocs) {
    unsigned long mallocs_before = mallocs ? *mallocs : 0;
    double operations = workload->operations * (double)scale, cpu_began = cpu_time();
    untimed = 0;
    weir_duration began = weir_now();
    uint64_t checksum = workload->run();
    double took = (double)(weir_now() - began - untimed) / operations;
    double cpu = (cpu_time() - cpu_began - (double)untimed) / operations;
    double mallocs_each = mallocs ? (double)(*mallocs - mallocs_before) / operations : 0;

    printf("%s %s %.3f %" PRIu64 " cpu=%.3f", workload->name, workload->variant,
           measured_instead < 0 ? took : measured_instead, checksum, cpu);
    if (mallocs)
        printf(" mallocs=%g", mallocs_each);
    if (delay)
        printf(" p99=%.0f", (double)delay);
    printf(" memory=%.0f\n", memory_status("VmHWM:") - (double)input_bytes);
    (void)fflush(stdout);
}

static void measure(const struct workload *workload, long runs) {
    const _Atomic unsigned long *mallocs = dlsym(RTLD_DEFAULT, "malloc_calls");
    for (weir_duration first = weir_now(); runs > 0; runs--) {
        run_once(workload, mallocs);
        mallocs = NULL; /* later runs find warm caches, so only first runs compare */
        /* A second measure of memory would find what the first left. */
        if (measured_instead >= 0 || weir_now() - first >= weir_seconds(1))
            return;
    }
}

static long setting(const char *name, long fallback) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

/* Every variant, if `variant` is NULL. Gives whether there was one. */
static bool measure_all(const char *name, const char *variant) {
    const struct {
        const struct workload *workloads;
        bool scales;
    } tables[] = {
        {flow_workloads, true},   {thread_workloads, true},   {subscribe_workloads, true},
        {signal_workloads, true}, {text_workloads, true},     {task_workloads, false},
        {paced_workloads, false}, {rsocket_workloads, false},
    };
    bool found = false;
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        for (const struct workload *each = tables[i].workloads; each->name; each++) {
            if (strcmp(each->name, name) != 0 || (variant && strcmp(each->variant, variant) != 0))
                continue;
            if (scale > 1 && !tables[i].scales)
                must(weir_fail(WEIR_EINVAL, "%s takes no SCALE", name));
            found = true;
            measure(each, setting("REPS", 5));
        }
    }
    return found;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "text") == 0) {
        write_text();
        return fflush(stdout) != 0;
    }
    scale = (size_t)setting("SCALE", 1);
    if (scale < 1 || scale > MAX_SCALE)
        must(weir_fail(WEIR_EINVAL, "SCALE must be from 1 to %d", MAX_SCALE));
    if ((argc == 2 || argc == 3) && measure_all(argv[1], argv[2]))
        return weir_shutdown() < 0;
    (void)fputs(
        "usage: weir-bench WORKLOAD [VARIANT] (see doc/performance.md), or weir-bench text\n",
        stderr);
    return 2;
}
