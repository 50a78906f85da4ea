/* One run of a case on a virtual loop: what happened is written as an `expect`, and compared. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/language.h"

enum {
    OVERTIME = 100000,     /* milliseconds past its expected end at which a task counts as stuck */
    MOST_EVENTS = 4000000, /* a case that records more is spinning */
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
    weir_dfv *ended;
} run;

static int64_t now(void) {
    return (int64_t)(weir_now() / weir_millis(1));
}

static void record(const char *probe, int64_t value) {
    if (run.count == MOST_EVENTS)
        give_up("it records without end");
    if (run.count == run.capacity) {
        run.capacity = 2 * run.capacity + 64;
        if (!(run.events = realloc(run.events, run.capacity * sizeof *run.events)))
            give_up("out of memory");
    }
    run.events[run.count] = (struct event){probe, now(), value, run.count};
    run.count++;
}

void record_value(int64_t value) {
    record(NULL, value);
}

void record_hit(const char *probe, const char *suffix) {
    record(*suffix ? pool_printf("%s%s", probe, suffix) : probe, 0);
}

static void record_end(void *ctx, const weir_error *error, const void *value) {
    int64_t code = error ? code_of(weir_error_code(error), weir_error_text(error)) : 0;
    (void)ctx;
    if (!error)
        run.end = pool_printf("%" PRId64 " ok %" PRId64, now(), *(const int64_t *)value);
    else if (code)
        run.end = pool_printf("%" PRId64 " error %" PRId64, now(), code);
    else
        run.end = pool_printf("%" PRId64 " cancelled", now());
    weir_dfv_assign(run.ended, &code);
}

/* A race or an abandoned flow could otherwise hide what weir_checked() has found. */
static void vet_extra_error(void *ctx, const weir_error *error) {
    (void)ctx;
    code_of(weir_error_code(error), weir_error_text(error));
}

/* The trace, and then the probes by name. */
static int compare_events(const void *left, const void *right) {
    const struct event *a = left, *b = right;
    int by_name = strcmp(a->probe ? a->probe : "", b->probe ? b->probe : "");
    return by_name ? by_name : (a->order > b->order) - (a->order < b->order);
}

static void print_outcome(FILE *out, const void *end) {
    size_t i = 0;
    if (run.count)
        qsort(run.events, run.count, sizeof *run.events, compare_events);
    fputs("(expect (trace", out);
    for (; i < run.count && !run.events[i].probe; i++)
        fprintf(out, " %" PRId64 " %" PRId64, run.events[i].time, run.events[i].value);
    fprintf(out, ") (end %s", (const char *)end);
    for (const char *probe = ""; i < run.count; i++) {
        if (strcmp(probe, run.events[i].probe) != 0)
            fprintf(out, ") (probe %s", probe = run.events[i].probe);
        fprintf(out, " %" PRId64, run.events[i].time);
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

static void must(int result) {
    if (result < 0)
        give_up(weir_error_message());
}

static int cancel(void *started, const void *in, void *out) {
    (void)in;
    *(int64_t *)out = 0;
    weir_cancel(started);
    return 0;
}

static weir_started *start(const struct scenario *scenario, weir_loop *loop) {
    struct term task = {scenario->task, NULL};
    weir_started *started = NULL;
    for (size_t i = 0; i < scenario->declaration_count; i++) {
        struct term term = {scenario->declarations[i], task.scope};
        term.sexp->form->declare(term, bind_owner(&task, name_at(term, 0)), loop);
    }
    must(weir_start(loop, make_task(task), record_end, NULL, &started));
    if (scenario->cancel_at)
        must(weir_start(loop, sleep_then(scenario->cancel_at->integer, cancel, started), NULL, NULL,
                        NULL));
    return started;
}

/* A stuck task may be past cancelling, and its loop could then never be freed. */
static void await_end(const struct scenario *scenario, weir_loop *loop) {
    int64_t limit = scenario->end_time + OVERTIME;
    weir_task *end = weir_timeout(weir_dfv_deref(run.ended), weir_millis((uint64_t)limit));
    if (weir_loop_run(loop, end, NULL) < 0)
        give_up(pool_printf("stuck: its task has not ended at %" PRId64, limit));
    must(weir_loop_run(loop, weir_sleep(weir_micros(500)), NULL)); /* the rest of the millisecond */
}

const char *run_case(const struct scenario *scenario, uint64_t seed) {
    weir_loop *loop = weir_loop_new_virtual(seed);
    if (!loop || !(run.ended = weir_dfv_new(NUMBER)))
        give_up("out of memory");
    weir_on_extra_error(vet_extra_error, NULL);
    weir_started *started = start(scenario, loop);
    await_end(scenario, loop);
    const char *got = text_of(print_outcome, run.end);
    const char *wanted = text_of(print_sexp, scenario->expect);

    weir_loop_free(loop);
    weir_started_unref(started);
    weir_dfv_unref(run.ended);
    free(run.events);
    memset(&run, 0, sizeof run);
    return strcmp(got, wanted) ? pool_printf("got %s, not %s", got, wanted) : NULL;
}
