/* Times each case beside its plain loop, and ranks them. README.md says how to read the figures. */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "survey.h"

static const char usage[] =
    "usage: survey [WORD...]           rank the cases whose names contain a word, or all\n"
    "       survey --run CASE ITEMS    run one case once, with no plain loop, for a profiler\n"
    "       survey --check             compare every result on small inputs, as TAP\n"
    "       survey --list";

enum {
    ROUNDS = 3,
    ROUND_NS = 10 * MILLION,
};

struct row {
    const char *name;
    size_t n;
    double weir_ns, plain_ns; /* for all the items, in the best round */
    bool differs;
};

static struct row measure(const struct survey_case *entry, size_t n, int rounds) {
    struct row row = {entry->name, n, INFINITY, INFINITY, false};
    prepare_case(entry, n);
    while (rounds-- > 0) {
        weir_duration start = weir_now();
        uint64_t got = run_case(entry, n);
        weir_duration between = weir_now();
        uint64_t wanted = entry->plain(n);
        row.plain_ns = fmin(row.plain_ns, (double)(weir_now() - between));
        row.weir_ns = fmin(row.weir_ns, (double)(between - start));
        if (got != wanted) {
            warnx("%s of %zu items gives %" PRIu64 ", and its plain loop %" PRIu64, row.name, n,
                  got, wanted);
            row.differs = true;
        }
    }
    return row;
}

static size_t capped(const struct survey_case *entry, size_t n) {
    return entry->most && n > entry->most ? entry->most : n;
}

/* How many items make the slower side last for a round. */
static size_t items_for_a_round(const struct survey_case *entry) {
    for (size_t n = 1;; n *= 4) {
        struct row row = measure(entry, n, 2);
        double slower = fmax(row.weir_ns, row.plain_ns);
        if (slower > ROUND_NS / 8.0 || capped(entry, 4 * n) < 4 * n)
            return capped(entry, (size_t)ceil((double)n * ROUND_NS / slower));
    }
}

static bool is_chosen(const char *name, char *const *words) {
    bool chosen = !*words;
    for (; *words; words++)
        chosen |= strstr(name, *words) != NULL;
    return chosen;
}

static double ratio_of(const struct row *row) {
    return row->weir_ns / row->plain_ns;
}

static int furthest_first(const void *a, const void *b) {
    return (ratio_of(a) < ratio_of(b)) - (ratio_of(a) > ratio_of(b));
}

static void print_row(const struct row *row) {
    double weir = row->weir_ns / (double)row->n, plain = row->plain_ns / (double)row->n;
    printf("%-36s %10.2f %10.2f %10.2f %8.1f %10zu%s\n", row->name, weir, plain, weir - plain,
           ratio_of(row), row->n, row->differs ? "  WRONG RESULT" : "");
}

static bool rank(char *const *words) {
    struct row *rows = NULL;
    size_t count = 0;
    for (const struct survey_case *entry = all_cases; entry; entry = entry->next) {
        if (!is_chosen(entry->name, words))
            continue;
        rows = must_have(reallocarray(rows, count + 1, sizeof *rows));
        rows[count++] = entry->items ? measure(entry, entry->items, 1)
                                     : measure(entry, items_for_a_round(entry), ROUNDS);
    }
    if (!rows)
        errx(2, "no case matches; --list names them");
    qsort(rows, count, sizeof *rows, furthest_first);
    printf("%-36s %10s %10s %10s %8s %10s\n", "ns for each item", "weir", "plain C", "difference",
           "ratio", "items");
    bool agree = true;
    for (size_t i = 0; i < count; i++) {
        print_row(&rows[i]);
        agree &= !rows[i].differs;
    }
    free(rows);
    return agree;
}

static bool check(void) {
    size_t count = 0;
    bool agree = true;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (const struct survey_case *entry = all_cases; entry; entry = entry->next) {
        /* The larger is more than a span, a boundary or a read holds. */
        size_t larger = entry->most && entry->most < 10000 ? 7 : 2501;
        bool ok = !measure(entry, 1, 1).differs && !measure(entry, larger, 1).differs;
        printf("%s %zu - %s agrees with its plain loop\n", ok ? "ok" : "not ok", ++count,
               entry->name);
        agree &= ok;
    }
    printf("1..%zu\n", count);
    return agree;
}

static void run_alone(const struct survey_case *entry, size_t n) {
    prepare_case(entry, n);
    weir_duration start = weir_now();
    uint64_t checksum = run_case(entry, n);
    printf("%s: %.2f ns for each item; checksum %" PRIu64 "\n", entry->name,
           (double)(weir_now() - start) / (double)n, checksum);
}

int main(int argc, char **argv) {
    bool ok = true;
    if (argc == 1 || argv[1][0] != '-')
        ok = rank(argv + 1);
    else if (argc == 4 && strcmp(argv[1], "--run") == 0)
        run_alone(case_named(argv[2]), parse_count(argv[3]));
    else if (argc == 2 && strcmp(argv[1], "--check") == 0)
        ok = check();
    else if (argc == 2 && strcmp(argv[1], "--list") == 0)
        for (const struct survey_case *entry = all_cases; entry; entry = entry->next)
            puts(entry->name);
    else
        errx(2, "bad arguments\n%s", usage);
    must(weir_shutdown());
    return !ok;
}
