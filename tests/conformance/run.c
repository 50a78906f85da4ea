/* One undisturbed run of a case on a virtual loop. */
#include <inttypes.h>

#include "tests/conformance/language.h"

enum {
    OVERTIME = 100000 /* milliseconds past its expected end at which a task counts as stuck */
};

static weir_dfv *ended;

static void on_end(void *ctx, const weir_error *error, const void *value) {
    (void)ctx;
    record_end(error, value);
    weir_dfv_assign(ended, NULL);
}

/* A race or an abandoned flow could otherwise hide what weir_checked() has found. */
static void vet_extra_error(void *ctx, const weir_error *error) {
    (void)ctx;
    code_of(weir_error_code(error), weir_error_text(error));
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

static void vet_timer(void *ctx, const weir_error *error, const void *value) {
    (void)ctx, (void)value;
    if (error)
        lose_timer(weir_error_code(error), weir_error_text(error));
}

int start_timer(weir_loop *loop, int64_t time, weir_map_fn *fn, void *ctx) {
    return weir_start(loop, sleep_then(time, fn, ctx), vet_timer, NULL, NULL);
}

int start_case(const struct scenario *scenario, weir_loop *loop, weir_outcome_fn *on_outcome,
               weir_started **started) {
    struct term task = {scenario->task, NULL};
    int result = 0;
    *started = NULL;
    for (size_t i = 0; i < scenario->declaration_count && result == 0; i++) {
        struct term term = {scenario->declarations[i], task.scope};
        result = term.sexp->form->declare(term, bind_owner(&task, name_at(term, 0)), loop);
    }
    if (result == 0)
        result = weir_start(loop, make_task(task), on_outcome, NULL, started);
    if (result == 0 && scenario->cancel_at)
        result = start_timer(loop, scenario->cancel_at->integer, cancel, *started);
    return result;
}

/* A stuck task may be past cancelling, and its loop could then never be freed. */
static void await_end(const struct scenario *scenario, weir_loop *loop) {
    int64_t limit = scenario->end_time + OVERTIME;
    weir_task *end = weir_timeout(weir_dfv_deref(ended), weir_millis((uint64_t)limit));
    if (weir_loop_run(loop, end, NULL) < 0)
        give_up(pool_printf("stuck: its task has not ended at %" PRId64, limit));
    must(weir_loop_run(loop, weir_sleep(weir_micros(500)), NULL)); /* the rest of the millisecond */
}

const char *run_case(const struct scenario *scenario, uint64_t seed) {
    weir_loop *loop = weir_loop_new_virtual(seed);
    weir_started *started;
    if (!loop || !(ended = weir_dfv_new(&weir_void_type)))
        give_up("out of memory");
    weir_on_extra_error(vet_extra_error, NULL);
    must(start_case(scenario, loop, on_end, &started));
    await_end(scenario, loop);
    const char *problem = record_difference(scenario);

    weir_loop_free(loop);
    weir_started_unref(started);
    weir_dfv_unref(ended);
    record_clear();
    return problem;
}
