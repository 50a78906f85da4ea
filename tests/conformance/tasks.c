/* Tasks and sequential processes. */
#include "tests/conformance/language.h"

/* What attempt adds to a code. */
enum {
    FAILURE_OFFSET = 2000000
};

weir_task *make_task(struct term term) {
    if (term.sexp->shape == SEXP_NAME)
        return weir_ref(look_up(term.scope, term.sexp->text)->task);
    const struct form *form = term.sexp->form;
    return form->task ? form->task(term) : weir_sp(NUMBER, form->process, keep(term));
}

static weir_task **make_tasks(struct term term, size_t from, weir_task *(*make)(struct term)) {
    weir_task **tasks = pool_alloc((operand_count(term) - from) * sizeof *tasks);
    for (size_t i = from; i < operand_count(term); i++)
        tasks[i - from] = make(operand(term, i));
    return tasks;
}

static int give_zero(void *ctx, const void *in, void *out) {
    (void)ctx, (void)in;
    *(int64_t *)out = 0;
    return 0;
}

weir_task *then_zero(weir_task *task) {
    return weir_task_map(task, NUMBER, give_zero, NULL);
}

weir_task *sleep_then(int64_t delay, weir_map_fn *fn, void *ctx) {
    return weir_task_map(weir_sleep(weir_millis((uint64_t)delay)), NUMBER, fn, ctx);
}

static weir_task *make_value(struct term term) {
    return weir_value(NUMBER, &(int64_t){value_at(term, 0)});
}

static weir_task *make_fail(struct term term) {
    return weir_failure(NUMBER, raise_code(literal(term, 0)), "code %s", name_at(term, 0));
}

static int log_value(void *ctx, void *out) {
    int result = evaluate(kept(ctx), out);
    if (result == 0)
        record_value(*(int64_t *)out);
    return result;
}

static weir_task *make_log(struct term term) {
    return weir_call(NUMBER, log_value, keep(operand(term, 0)));
}

static weir_task *make_sleep(struct term term) {
    return sleep_then(value_at(term, 0), evaluate_kept, keep(operand(term, 1)));
}

static weir_task *make_never(struct term term) {
    (void)term;
    return weir_never(NUMBER);
}

static int encode_outcome(void *ctx, const void *in, void *out) {
    const weir_result *outcome = in;
    const weir_error *error = outcome->error;
    (void)ctx;
    *(int64_t *)out = error
                          ? FAILURE_OFFSET + code_of(weir_error_code(error), weir_error_text(error))
                          : *(const int64_t *)outcome->value;
    return 0;
}

static int decode_outcome(void *ctx, const void *in, void *out) {
    int64_t value = *(const int64_t *)in;
    (void)ctx;
    if (value >= FAILURE_OFFSET)
        return raise_code(value - FAILURE_OFFSET);
    *(int64_t *)out = value;
    return 0;
}

static weir_task *attempted(struct term task) {
    return weir_task_map(weir_attempt(make_task(task)), NUMBER, encode_outcome, NULL);
}

static weir_task *make_attempt(struct term term) {
    return attempted(operand(term, 0));
}

static weir_task *make_absolve(struct term term) {
    return weir_task_map(make_task(operand(term, 0)), NUMBER, decode_outcome, NULL);
}

static weir_task *joined(struct term term, weir_task *(*make)(struct term)) {
    return weir_join(make_tasks(term, 1, make), operand_count(term) - 1, NUMBER, apply_to_values,
                     keep(operand(term, 0)));
}

static weir_task *make_join(struct term term) {
    return joined(term, make_task);
}

static weir_task *make_all(struct term term) {
    return joined(term, attempted);
}

static weir_task *make_race(struct term term) {
    return weir_race(NUMBER, make_tasks(term, 0, make_task), operand_count(term));
}

static weir_task *make_any(struct term term) {
    return weir_any(NUMBER, make_tasks(term, 0, make_task), operand_count(term));
}

/* Its first two operands are those of a sleep. */
static weir_task *make_timeout(struct term term) {
    return weir_any(NUMBER, WEIR_TASKS(make_task(operand(term, 2)), make_sleep(term)));
}

static weir_task *make_compel(struct term term) {
    return weir_compel(make_task(operand(term, 0)));
}

static weir_task *make_if(struct term term) {
    return make_task(operand(term, value_at(term, 0) ? 1 : 2));
}

static int run_step(weir_proc *p, struct term step, int64_t *out) {
    return weir_await(p, make_task(step), out);
}

static int run_probe(weir_proc *p, void *ctx, void *out) {
    record_hit(name_at(kept(ctx), 0), "");
    return run_step(p, last_operand(kept(ctx)), out);
}

static int run_spy(weir_proc *p, void *ctx, void *out) {
    record_hit(name_at(kept(ctx), 0), ".start");
    int result = run_step(p, last_operand(kept(ctx)), out);
    record_hit(name_at(kept(ctx), 0), ".end");
    return result;
}

static int run_seq(weir_proc *p, void *ctx, void *out) {
    int result = 0;
    *(int64_t *)out = 0;
    for (size_t i = 0; i < operand_count(kept(ctx)) && result == 0; i++) {
        struct term step = operand(kept(ctx), i);
        *(int64_t *)out = 0;
        result = is_headed(step.sexp, "check") ? weir_check(p) : run_step(p, step, out);
    }
    return result;
}

static int run_then(weir_proc *p, void *ctx, void *out) {
    int64_t value;
    int result = run_step(p, operand(kept(ctx), 0), &value);
    return result < 0 ? result : run_step(p, continuation(kept(ctx), value), out);
}

static int run_repeat(weir_proc *p, void *ctx, void *out) {
    int result = 0;
    *(int64_t *)out = 0;
    for (int64_t i = 0; i < literal(kept(ctx), 0) && result == 0; i++)
        result = run_step(p, continuation(kept(ctx), i), out);
    return result;
}

static int run_catch(weir_proc *p, void *ctx, void *out) {
    int result = run_step(p, operand(kept(ctx), 0), out);
    if (result == 0 || result == WEIR_ECANCELED)
        return result;
    return run_step(p, continuation(kept(ctx), code_of(result, weir_error_message())), out);
}

static int run_catch_cancelled(weir_proc *p, void *ctx, void *out) {
    int result = run_step(p, operand(kept(ctx), 0), out);
    return result == WEIR_ECANCELED ? run_step(p, operand(kept(ctx), 1), out) : result;
}

static int run_finally(weir_proc *p, void *ctx, void *out) {
    int64_t ignored;
    weir_error *failure = weir_catch(run_step(p, operand(kept(ctx), 0), out));
    int result = run_step(p, operand(kept(ctx), 1), &ignored);
    if (result == 0)
        return weir_throw(failure);
    is_injected(weir_error_code(failure)); /* the program has had it, and drops it */
    weir_error_unref(failure);
    return result;
}

const struct form task_forms[] = {
    {"value", {PURE}, .task = make_value},
    {"fail", {CODE}, .task = make_fail},
    {"log", {EXPRESSION}, .task = make_log},
    {"sleep", {PURE, PURE}, .task = make_sleep},
    {"never", {NOTHING}, .task = make_never},
    {"join", {FN_OF_REST, MANY | TASK}, .task = make_join},
    {"race", {MANY | TASK}, .task = make_race},
    {"any", {TASK, MANY | TASK}, .task = make_any},
    {"all", {FN_OF_REST, MANY | TASK}, .task = make_all},
    {"timeout", {PURE, PURE, TASK}, .task = make_timeout},
    {"attempt", {TASK}, .task = make_attempt},
    {"absolve", {TASK}, .task = make_absolve},
    {"compel", {TASK}, .task = make_compel},
    {"if", {PURE, TASK, TASK}, .task = make_if},
    {"probe", {NAME, TASK}, .process = run_probe},
    {"spy", {NAME, TASK}, .process = run_spy},
    {"seq", {MANY | STEP}, .process = run_seq},
    {"then", {TASK, BINDS | EXPRESSION, TASK}, .process = run_then},
    {"repeat", {INTEGER, BINDS | EXPRESSION, TASK}, .process = run_repeat},
    {"catch", {TASK, BINDS | EXPRESSION, TASK}, .process = run_catch},
    {"catch-cancelled", {TASK, TASK}, .process = run_catch_cancelled},
    {"finally", {TASK, TASK}, .process = run_finally},
    {0},
};

/* run_seq() carries it out. */
const struct form step_forms[] = {
    {.name = "check"},
    {0},
};
