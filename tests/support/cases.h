/* For a TAP program that does without Criterion. A case returns 0, or a failure that says why. */
#ifndef TESTS_CASES_H
#define TESTS_CASES_H

#include <stdio.h>

#include <weir/weir.h>

struct test_case {
    const char *name;
    int (*run)(void);
};

#define CASE(function)                                                                             \
    { #function, function }

static inline int require(bool ok, const char *what) {
    return ok ? 0 : weir_fail(-EBADE, "%s", what);
}

/* @return The program's exit status. */
static inline int run_cases(const struct test_case *cases, size_t count) {
    size_t failures = 0;
    printf("1..%zu\n", count);
    for (size_t i = 0; i < count; i++) {
        fflush(stdout);
        int result = cases[i].run();
        printf("%sok %zu - %s\n", result < 0 ? "not " : "", i + 1, cases[i].name);
        if (result < 0)
            printf("# %s\n", weir_error_message());
        failures += result < 0;
    }
    return failures > 0;
}

#endif
