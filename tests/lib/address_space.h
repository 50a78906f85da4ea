/* Running out of address space on purpose. */
#ifndef TESTS_LIB_ADDRESS_SPACE_H
#define TESTS_LIB_ADDRESS_SPACE_H

#include <sys/resource.h>

#include "tests/lib/tasks.h"

/* The first number in a file. */
static inline size_t number_in(const char *path) {
    size_t value = 0;
    FILE *file = fopen(path, "re");
    cr_assert(file && fscanf(file, "%zu", &value) == 1, "cannot read %s", path);
    (void)fclose(file);
    return value;
}

static inline void unlimit_address_space(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_AS, &limit);
}

/* Allow only `more` bytes beyond those that are mapped now. */
static inline void limit_address_space(size_t more) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = number_in("/proc/self/statm") * (size_t)getpagesize() + more;
    cr_assert_eq(setrlimit(RLIMIT_AS, &limit), 0);
}

#endif
