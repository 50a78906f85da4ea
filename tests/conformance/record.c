/* What happens in one run is written as an `expect`, and compared. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/language.h"

enum {
    MOST_EVENTS = 4000000 /* a case that records more is spinning */
};

struct event {
    const char *probe; /* NULL for a value of the trace */
    int64_t time, value;
    size_t order;
};

static struct {
    struct event *events;
    size_t count, capacity;
    const char *end;
    bool succeeded;
    int64_t end_time, value;
} record;

static int64_t now(void) {
    return (int64_t)(weir_now() / weir_millis(1));
}

static void add_event(const char *probe, int64_t value) {
    if (record.count == MOST_EVENTS)
        give_up("it records without end");
    if (record.count == record.capacity) {
        record.capacity = 2 * record.capacity + 64;
        if (!(record.events = realloc(record.events, record.capacity * sizeof *record.events)))
            give_up("out of memory");
    }
    record.events[record.count] = (struct event){probe, now(), value, record.count};
    record.count++;
}

void record_value(int64_t value) {
    add_event(NULL, value);
}

void record_hit(const char *probe, const char *suffix) {
    add_event(*suffix ? pool_printf("%s%s", probe, suffix) : probe, 0);
}

void record_end(const weir_error *error, const void *value) {
    int64_t code = error ? code_of(weir_error_code(error), weir_error_text(error)) : 0;
    if (record.end)
        give_up("its task ended twice");
    record.end_time = now();
    record.succeeded = !error;
    record.value = error ? 0 : *(const int64_t *)value;
    if (!error)
        record.end = pool_printf("%" PRId64 " ok %" PRId64, now(), record.value);
    else if (code)
        record.end = pool_printf("%" PRId64 " error %" PRId64, now(), code);
    else
        record.end = pool_printf("%" PRId64 " cancelled", now());
}

bool record_outlasts_end(void) {
    for (size_t i = 0; i < record.count; i++)
        if (record.events[i].time > record.end_time)
            return true;
    return false;
}

/* The trace, and then the probes by name. */
static int compare_events(const void *left, const void *right) {
    const struct event *a = left, *b = right;
    int by_name = strcmp(a->probe ? a->probe : "", b->probe ? b->probe : "");
    return by_name ? by_name : (a->order > b->order) - (a->order < b->order);
}

static void print_outcome(FILE *out, const void *end) {
    size_t i = 0;
    if (record.count)
        qsort(record.events, record.count, sizeof *record.events, compare_events);
    fputs("(expect (trace", out);
    for (; i < record.count && !record.events[i].probe; i++)
        fprintf(out, " %" PRId64 " %" PRId64, record.events[i].time, record.events[i].value);
    fprintf(out, ") (end %s", (const char *)end);
    for (const char *probe = ""; i < record.count; i++) {
        if (strcmp(probe, record.events[i].probe) != 0)
            fprintf(out, ") (probe %s", probe = record.events[i].probe);
        fprintf(out, " %" PRId64, record.events[i].time);
    }
    fputs("))", out);
}

static void print_sexp(FILE *out, const void *what) {
    const struct sexp *sexp = what;
    if (sexp->shape == SEXP_INTEGER) {
        fprintf(out, "%" PRId64, sexp->integer);
    } else if (sexp->shape == SEXP_NAME) {
        fputs(sexp->text, out);
    } else {
        fputc('(', out);
        for (size_t i = 0; i < sexp->count; i++) {
            fputs(i ? " " : "", out);
            print_sexp(out, sexp->items[i]);
        }
        fputc(')', out);
    }
}

static const char *text_of(void (*print)(FILE *, const void *), const void *what) {
    char *buffer;
    size_t size;
    FILE *out = open_memstream(&buffer, &size);
    if (!out)
        give_up("out of memory");
    print(out, what);
    fclose(out);
    const char *text = pool_printf("%s", buffer);
    free(buffer);
    return text;
}

const char *record_difference(const struct scenario *scenario) {
    const char *got = text_of(print_outcome, record.end ? record.end : "none");
    const char *wanted = text_of(print_sexp, scenario->expect);
    return strcmp(got, wanted) ? pool_printf("got %s, not %s", got, wanted) : NULL;
}

bool record_begins_trace(const struct scenario *scenario) {
    const struct sexp *trace = scenario->expect->items[1];
    for (size_t i = 0, at = 2; i < record.count; i++) {
        if (record.events[i].probe)
            continue;
        if (at >= trace->count || trace->items[at]->integer != record.events[i].value)
            return false;
        at += 2;
    }
    return true;
}

bool record_has_result(const struct scenario *scenario) {
    const struct sexp *trace = scenario->expect->items[1], *end = scenario->expect->items[2];
    size_t values = 0;
    for (size_t i = 0; i < record.count; i++)
        values += !record.events[i].probe;
    return values == trace->count / 2 && record_begins_trace(scenario) && record.succeeded &&
           end->count == 4 && is_name(end->items[2], "ok") &&
           end->items[3]->integer == record.value;
}

void record_clear(void) {
    free(record.events);
    memset(&record, 0, sizeof record);
}
