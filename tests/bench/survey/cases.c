/* The list of cases, and running one. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "survey.h"

struct survey_case *all_cases;

void add_case(struct survey_case *entry) {
    struct survey_case **place = &all_cases;
    while (*place && strcmp((*place)->name, entry->name) < 0)
        place = &(*place)->next;
    if (*place && strcmp((*place)->name, entry->name) == 0)
        errx(2, "two cases are called %s", entry->name);
    entry->next = *place;
    *place = entry;
}

const struct survey_case *case_named(const char *name) {
    for (const struct survey_case *entry = all_cases; entry; entry = entry->next)
        if (strcmp(entry->name, name) == 0)
            return entry;
    errx(2, "no case is called %s", name);
}

size_t parse_count(const char *digits) {
    char *end;
    long long count = strtoll(digits, &end, 10);
    if (*end || count < 1 || count > 1000000LL * MILLION)
        errx(2, "%s is not a number of items from 1 to 10^12", digits);
    return (size_t)count;
}

void prepare_case(const struct survey_case *entry, size_t n) {
    if (entry->prepare)
        entry->prepare(n);
}

uint64_t run_case(const struct survey_case *entry, size_t n) {
    if (entry->flow)
        return sum_of(entry->flow(n));
    return entry->task ? value_of(awaiting_each(n, entry->task)) : entry->run(n);
}
