/* S-expressions, read from a file into the pool. */
#ifndef SCENARIO_READER_H
#define SCENARIO_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sexp {
    enum {
        SEXP_LIST,
        SEXP_NAME,
        SEXP_INTEGER
    } shape;
    unsigned line;
    const char *text; /* a token's; "(...)" for a list */
    int64_t integer;  /* saturates */
    struct sexp **items;
    size_t count;
    const struct form *form; /* what a list or an operator means, once it has been checked */
};

/*
 * The list of all that is in the file. If that cannot be read to its end, the list has what came
 * before the fault, and `problem` says where and why; otherwise that is NULL.
 */
struct sexp *read_file(const char *path, const char **problem);

bool is_name(const struct sexp *sexp, const char *name);

/* Whether `sexp` is a list that begins with `name`. */
bool is_headed(const struct sexp *sexp, const char *name);

#endif
