/*
 * weir-bench WORKLOAD: print "workload variant ns_per_op checksum" for each run of each variant, and
 * the CPU time on standard error. $REPS is the number of runs (5), and $TEXT the file for the text
 * workloads, which `weir-bench text` writes.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/bench/bench.h"

static double measured_instead = -1;
static weir_duration untimed;

int must(int result) {
    if (result >= 0)
        return result;
    (void)fprintf(stderr, "weir-bench: %s\n", weir_error_message());
    exit(1);
}

const uint64_t *input_numbers(void) {
    static uint64_t *numbers;
    if (numbers)
        return numbers;
    weir_duration began = weir_now();
    if (!(numbers = malloc((size_t)10 * MILLION * sizeof *numbers)))
        abort();
    for (uint64_t i = 0; i < (uint64_t)10 * MILLION; i++)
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

static double cpu_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const struct workload *workload, long runs) {
    for (; runs > 0; runs--) {
        untimed = 0;
        double cpu_began = cpu_time();
        weir_duration began = weir_now();
        uint64_t checksum = workload->run();
        double took = (double)(weir_now() - began - untimed) / workload->operations;
        double cpu = (cpu_time() - cpu_began - (double)untimed) / workload->operations;
        printf("%s %s %.3f %" PRIu64 "\n", workload->name, workload->variant,
               measured_instead < 0 ? took : measured_instead, checksum);
        (void)fflush(stdout);
        if (measured_instead >= 0)
            return; /* a second run would find the memory of the first */
        (void)fprintf(stderr, "# %s %s: %.3f ns of CPU time per op\n", workload->name,
                      workload->variant, cpu);
    }
}

int main(int argc, char **argv) {
    const struct workload *const tables[] = {flow_workloads, thread_workloads,
                                             task_workloads, signal_workloads,
                                             text_workloads, operator_workloads};
    const char *name = argc == 2 ? argv[1] : "", *runs = getenv("REPS");
    if (strcmp(name, "text") == 0) {
        write_text();
        return fflush(stdout) != 0;
    }
    bool found = false;
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++) {
        for (const struct workload *workload = tables[i]; workload->name; workload++) {
            if (strcmp(workload->name, name) != 0)
                continue;
            found = true;
            measure(workload, runs ? strtol(runs, NULL, 10) : 5);
        }
    }
    if (!found)
        (void)fputs("usage: weir-bench WORKLOAD (see doc/performance.md), or weir-bench text\n",
                    stderr);
    return found ? weir_shutdown() < 0 : 2;
}
