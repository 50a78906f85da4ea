/* Runs a flow as a plan says, and writes down what its consumer sees. */
#include <inttypes.h>
#include <stdarg.h>

#include "tests/flows/kit.h"

struct plan plan;
struct run run;

static weir_duration noted_at;

#define APPEND(text, ...) snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

void note(const char *format, ...) {
    char word[128];
    va_list args;
    va_start(args, format);
    vsnprintf(word, sizeof word, format, args);
    va_end(args);
    if (weir_now() != noted_at)
        APPEND(run.trace, "%s@%g", *run.trace ? " " : "", (double)weir_now() / 1e6);
    noted_at = weir_now();
    APPEND(run.trace, "%s%s", *run.trace ? " " : "", word);
}

static const char *name_of(const weir_error *error) {
    switch (weir_error_code(error)) {
    case 0:
        return ".";
    case WEIR_ECANCELED:
        return "cancelled";
    case WEIR_ETIMEDOUT:
        return "timeout";
    case WEIR_EEMPTY:
        return "empty";
    default:
        return strcmp(weir_error_text(error), "boom") == 0 ? "!" : weir_error_text(error);
    }
}

struct word {
    char text[128];
};

static struct word show(const weir_type *type, const void *item) {
    struct word word = {""};
    const weir_vec *vec = item;
    const weir_result *result = item;
    if (type == &weir_vec_type) {
        APPEND(word.text, "[");
        for (size_t i = 0; i < vec->count; i++)
            APPEND(word.text, "%s%" PRId64, i ? " " : "",
                   value_of((const struct counted *)vec->items + i));
        APPEND(word.text, "]");
    } else if (type == &weir_result_type && result->error) {
        APPEND(word.text, "<%s>", name_of(result->error));
    } else if (type == &weir_result_type) {
        APPEND(word.text, "<%" PRId64 ">", value_of(result->value));
    } else if (type == &weir_void_type) {
        APPEND(word.text, "()");
    } else {
        APPEND(word.text, "%" PRId64, type == &item_type ? value_of(item) : *(const int64_t *)item);
    }
    return word;
}

static int take(void *type, const void *item, void *acc) {
    struct word word = show(type, item);
    (void)acc;
    note("%s", word.text);
    APPEND(run.items, "%s ", word.text);
    if (++run.taken == plan.fail_after)
        return boom();
    return run.taken == plan.stop_after ? WEIR_STOP : 0;
}

/* A consumer that can be slow, and be cancelled at an exact point. */
struct probe {
    weir_node node;
    weir_input input;
    weir_timer rest;
    weir_pace pace;
    size_t turns;
};

static bool probe_take(weir_input *input, const void *span, size_t n) {
    struct probe *probe = WEIR_CONTAINER(input, struct probe, input);
    weir_node *node = &probe->node;
    const weir_type *type = weir_flow_type(weir_flow_input(node->desc, 0));
    if (plan.pause)
        weir_timer_start(&probe->rest, node, weir_deadline(node, weir_millis(plan.pause)));
    for (size_t i = 0; i < n; i++)
        if (weir_try(node, take((void *)type, (const char *)span + i * type->size, NULL)))
            return false;
    return true;
}

static void count_turn(struct probe *probe) {
    if (++probe->turns < plan.cancel_turn)
        weir_schedule(&probe->node);
    else if (probe->turns == plan.cancel_turn)
        weir_node_cancel(&probe->node);
}

static void probe_start(weir_node *node) {
    struct probe *probe = (struct probe *)node;
    probe->input.on_next = probe_take;
    if (plan.stall)
        weir_timer_start(&probe->rest, node, weir_millis(plan.stall));
    weir_open(node, &probe->input, weir_flow_input(node->desc, 0));
    count_turn(probe);
    weir_schedule(node);
}

static void probe_step(weir_node *node) {
    struct probe *probe = (struct probe *)node;
    bool singly = node->desc->ctx || plan.pause || plan.cancel_after;
    count_turn(probe);
    weir_pace_begin(&probe->pace);
    while (probe->input.state == WEIR_MORE && !probe->rest.node &&
           weir_pace_next(&probe->pace, node)) {
        weir_request(&probe->input, singly ? 1 : 64);
        if (plan.cancel_after && run.taken == plan.cancel_after)
            weir_node_cancel(node);
    }
    if (probe->input.state == WEIR_DONE) {
        weir_timer_stop(&probe->rest);
        weir_end(node, NULL);
    }
}

static const weir_kind probe_kind = {
    .size = sizeof(struct probe), .start = probe_start, .step = probe_step};

static weir_task *consumer(weir_flow *flow, enum wiring wiring) {
    if (wiring != FUSED)
        flow = weir_checked(flow);
    else if (!plan.stall && !plan.pause && !plan.cancel_after && !plan.cancel_turn)
        return weir_reduce(flow, &weir_void_type, NULL, take, (void *)weir_flow_type(flow));
    weir_desc draft = {.kind = &probe_kind,
                       .name = "probe",
                       .type = &weir_void_type,
                       .ctx = NUMBER(wiring == SINGLY),
                       .inputs = (const void *)&flow,
                       .input_count = 1};
    return weir_task_new(&draft, sizeof draft);
}

static int note_end(void *ctx, const void *result, void *out) {
    const weir_error *error = ((const weir_result *)result)->error;
    (void)ctx;
    (void)out;
    note("%s", name_of(error));
    run.code = weir_error_code(error);
    run.ended_at = weir_now() / weir_millis(1);
    APPEND(run.message, "%s", error ? weir_error_text(error) : "");
    cr_expect_eq(run.running, 0, "%zu scripts run on after: %s", run.running, run.trace);
    return 0;
}

struct run observe(weir_flow *flow, struct plan how, uint64_t seed, enum wiring wiring) {
    enum {
        AN_HOUR = 3600 * 1000 /* ends a run that would wait for ever */
    };
    long live = counted_live();
    plan = how;
    run = (struct run){0};
    noted_at = 0;
    weir_task *task = weir_attempt(consumer(weir_ref(flow), wiring));
    task = weir_task_map(task, &weir_void_type, note_end, NULL);
    task = weir_timeout(task, weir_millis(how.cancel_at ?: AN_HOUR));
    cr_assert_eq(run_virtual(seed, task, NULL, NULL), 0, "%s", weir_error_message());
    cr_expect_eq(counted_live(), live, "%ld items are left after: %s", counted_live() - live,
                 run.trace);
    plan = (struct plan){0};
    return run;
}

static size_t higher(size_t a, size_t b) {
    return a > b ? a : b;
}

static struct run with_highest(struct run last, const struct run *before) {
    last.given = higher(last.given, before->given);
    last.lead = higher(last.lead, before->lead);
    last.started = higher(last.started, before->started);
    last.most_running = higher(last.most_running, before->most_running);
    last.calls = higher(last.calls, before->calls);
    return last;
}

struct run expect_trace(int line, weir_flow *flow, const char *trace, struct plan how) {
    struct run seen = {0};
    bool agrees = true;
    FOR_EACH_SEED(seed) {
        for (enum wiring wiring = 0; agrees && wiring < WIRINGS; wiring++) {
            seen = with_highest(observe(flow, how, seed, wiring), &seen);
            agrees = strcmp(seen.trace, trace) == 0;
            cr_expect(agrees, "line %d, seed %" PRIu64 ", wiring %d: wanted \"%s\", got \"%s\"",
                      line, seed, wiring, trace, seen.trace);
        }
    }
    weir_unref(flow);
    return seen;
}
