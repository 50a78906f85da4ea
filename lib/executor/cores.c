/* How many cores the process can really use. */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include <weir/executor.h>

#include "lib/util.h"

static size_t cores_in_affinity(void) {
    cpu_set_t sets[8]; /* 8,192 cores, the kernel's own limit */
    if (sched_getaffinity(0, sizeof sets, sets) < 0)
        return 1;
    return (size_t)CPU_COUNT_S(sizeof sets, sets);
}

/* The first two numbers in a file of a control group; 0 for one that is missing, or "max". */
static void read_numbers(const char *root, const char *group, const char *file, long numbers[2]) {
    char text[PATH_MAX + 64], *rest;
    (void)snprintf(text, sizeof text, "/sys/fs/cgroup%s%s/%s", root, group, file);
    FILE *stream = fopen(text, "re");
    if (!stream || !fgets(text, sizeof text, stream))
        text[0] = '\0';
    if (stream)
        (void)fclose(stream);
    numbers[0] = strtol(text, &rest, 10);
    numbers[1] = strtol(rest, NULL, 10);
}

static size_t quota_of(const char *group, bool unified) {
    long limit[3]; /* microseconds of CPU time, in each period of so many */
    if (unified) {
        read_numbers("", group, "cpu.max", limit);
    } else {
        read_numbers("/cpu", group, "cpu.cfs_quota_us", limit);
        read_numbers("/cpu", group, "cpu.cfs_period_us", limit + 1);
    }
    return limit[0] > 0 && limit[1] > 0 ? (size_t)((limit[0] - 1) / limit[1] + 1) : SIZE_MAX;
}

/* `line` is "id:controllers:group". Every ancestor of the group limits it too. */
static size_t quota_on_line(char *line) {
    char *rest = line;
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
    if (!group)
        return SIZE_MAX;
    bool unified = !*controllers, has_cpu = unified;
    for (const char *name; !has_cpu && (name = strsep(&controllers, ","));)
        has_cpu = strcmp(name, "cpu") == 0;
    size_t cores = SIZE_MAX;
    for (char *end = group + strlen(group); has_cpu && end; end = strrchr(group, '/')) {
        *end = '\0';
        cores = min_size(cores, quota_of(group, unified));
    }
    return cores;
}

size_t weir_cpu_count(void) {
    size_t cores = cores_in_affinity();
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return cores;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);)
        cores = min_size(cores, quota_on_line(line));
    (void)fclose(groups);
    return cores;
}
