/* weir_cpu_count on an imaginary machine of 64 cores, whose control groups each test describes. */
#include <dlfcn.h>
#include <sched.h>

#include "tests/lib/tasks.h"

SUITE(cores);

/* Pairs of a path and its text, ended by NULL. */
static const char *const *files;

int sched_getaffinity(UNUSED pid_t pid, size_t size, cpu_set_t *set) {
    memset(set, 0, size);
    memset(set, 0xff, 64 / 8);
    return 0;
}

FILE *fopen(const char *path, const char *mode) {
    if (!files)
        return ((__typeof__(fopen) *)dlsym(RTLD_NEXT, "fopen"))(path, mode);
    for (const char *const *file = files; *file; file += 2)
        if (strcmp(file[0], path) == 0)
            return fmemopen((void *)file[1], strlen(file[1]), "r");
    return NULL;
}

static size_t count_with(const char *const *described) {
    files = described;
    size_t count = weir_cpu_count();
    files = NULL;
    return count;
}

#define cores_in(groups, ...)                                                                      \
    count_with((const char *[]){"/proc/self/cgroup", groups, ##__VA_ARGS__, NULL})

Test(cores, no_quota_leaves_the_affinity_mask) {
    expect_eq(count_with((const char *[]){NULL}), 64);
    expect_eq(cores_in("not a group\n"), 64);
    expect_eq(cores_in("0::/a\n", "/sys/fs/cgroup/a/cpu.max", "max 100000\n"), 64);
    expect_eq(cores_in("0::/a\n", "/sys/fs/cgroup/a/cpu.max", "9900000 100000\n"), 64);
}

Test(cores, quota_is_rounded_up) {
    expect_eq(cores_in("0::/a\n", "/sys/fs/cgroup/a/cpu.max", "1000 100000\n"), 1);
    expect_eq(cores_in("0::/a\n", "/sys/fs/cgroup/a/cpu.max", "200000 100000\n"), 2);
    expect_eq(cores_in("0::/a\n", "/sys/fs/cgroup/a/cpu.max", "250000 100000\n"), 3);
}

Test(cores, tightest_ancestor_counts) {
    expect_eq(cores_in("0::/\n", "/sys/fs/cgroup/cpu.max", "400000 100000\n"), 4);
    expect_eq(cores_in("0::/a/b\n", "/sys/fs/cgroup/a/b/cpu.max", "800000 100000\n",
                       "/sys/fs/cgroup/a/cpu.max", "500000 100000\n"),
              5);
}

Test(cores, first_version_of_control_groups_counts_too) {
    const char *quota = "/sys/fs/cgroup/cpu/a/cpu.cfs_quota_us";
    const char *period = "/sys/fs/cgroup/cpu/a/cpu.cfs_period_us";
    expect_eq(cores_in("5:memory:/m\n4:cpuacct,cpu:/a\n", quota, "150000\n", period, "50000\n"), 3);
    expect_eq(cores_in("4:cpu:/a\n", quota, "-1\n", period, "50000\n"), 64);
    expect_eq(cores_in("4:cpuset:/a\n", quota, "150000\n", period, "50000\n"), 64);
}
