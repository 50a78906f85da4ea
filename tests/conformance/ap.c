/*
 * Ambiguous processes. A catch is per branch, so it cannot wait for a fork to return: it passes a
 * handler down, and the branch that fails runs that in its own place.
 */
#include "tests/conformance/language.h"

struct handler {
    struct term catch_form;
    const struct handler *outer;
};

/* Lies on the stack of the branch that forks, which outlives those that it makes. */
struct fork {
    struct term term;
    const struct handler *handler;
    struct term (*body_for)(struct term, const void *item);
};

static int run_body(weir_proc *p, struct term body, const struct handler *handler) {
    return body.sexp->form->branch(p, body, handler);
}

/* `failure` is the current error. */
static int handle(weir_proc *p, int failure, const struct handler *handler) {
    int64_t code = code_of(failure, weir_error_message());
    for (; handler; handler = handler->outer) {
        struct term form = handler->catch_form;
        if (is_headed(form.sexp, code ? "catch" : "catch-cancelled"))
            return run_body(p, code ? continuation(form, code) : last_operand(form),
                            handler->outer);
    }
    return failure;
}

static int run_catch(weir_proc *p, struct term term, const struct handler *handler) {
    return run_body(p, operand(term, 0), &(struct handler){term, handler});
}

/* A value that is discarded counts as taken, so only a lack of memory is a failure. */
static int emit(weir_proc *p, int64_t value) {
    return weir_emit(p, &value) == WEIR_ENOMEM ? WEIR_ENOMEM : 0;
}

static int run_emit(weir_proc *p, struct term term, const struct handler *handler) {
    (void)handler;
    return emit(p, value_at(term, 0));
}

static int run_fail(weir_proc *p, struct term term, const struct handler *handler) {
    return handle(p, raise_code(literal(term, 0)), handler);
}

static int run_await(weir_proc *p, struct term term, const struct handler *handler) {
    int64_t value;
    int result = weir_await(p, make_task(operand(term, 0)), &value);
    return result < 0 ? handle(p, result, handler)
                      : run_body(p, continuation(term, value), handler);
}

static int run_if(weir_proc *p, struct term term, const struct handler *handler) {
    return run_body(p, operand(term, value_at(term, 0) ? 1 : 2), handler);
}

static int run_probe(weir_proc *p, struct term term, const struct handler *handler) {
    record_hit(name_at(term, 0), "");
    return run_body(p, operand(term, 1), handler);
}

/* Under a handler, a failure of the input has to come as an item, to get a branch of its own. */
static weir_flow *input_of(const struct fork *fork, weir_flow *flow) {
    return fork->handler ? weir_checked(weir_flow_attempt(flow)) : flow;
}

static int run_branch(weir_proc *p, void *ctx, const void *item) {
    const struct fork *fork = ctx;
    if (fork->handler) {
        const weir_result *outcome = item;
        if (outcome->error)
            return handle(p, weir_throw(weir_error_ref(outcome->error)), fork->handler);
        item = outcome->value;
    }
    return run_body(p, fork->body_for(fork->term, item), fork->handler);
}

static int fork_over(weir_proc *p, size_t concurrency, weir_flow *flow, struct fork *fork) {
    return weir_fork(p, concurrency, input_of(fork, flow), run_branch, fork);
}

static struct term body_for_item(struct term term, const void *item) {
    return continuation(term, *(const int64_t *)item);
}

static int run_fork(weir_proc *p, struct term term, const struct handler *handler) {
    bool is_unbounded = is_name(operand(term, 0).sexp, "inf");
    return fork_over(p, is_unbounded ? WEIR_UNBOUNDED : (size_t)literal(term, 0),
                     make_flow(operand(term, 1)), &(struct fork){term, handler, body_for_item});
}

static int run_switch(weir_proc *p, struct term term, const struct handler *handler) {
    struct fork fork = {term, handler, body_for_item};
    return weir_switch(p, input_of(&fork, make_flow(operand(term, 0))), run_branch, &fork);
}

static struct term body_at_index(struct term term, const void *index) {
    return operand(term, (size_t)(*(const int64_t *)index));
}

static int run_each(weir_proc *p, size_t concurrency, struct term term,
                    const struct handler *handler) {
    size_t count = operand_count(term);
    if (count < 2)
        return count ? run_body(p, operand(term, 0), handler) : 0;
    return fork_over(p, concurrency, weir_range(0, (int64_t)count),
                     &(struct fork){term, handler, body_at_index});
}

static int run_do(weir_proc *p, struct term term, const struct handler *handler) {
    return run_each(p, 1, term, handler);
}

static int run_par(weir_proc *p, struct term term, const struct handler *handler) {
    return run_each(p, WEIR_UNBOUNDED, term, handler);
}

static struct term body_for_group(struct term term, const void *item) {
    const weir_group *group = item;
    bind_name(&term, name_at(term, 2))->value = *(const int64_t *)group->key;
    bind_name(&term, name_at(term, 3))->flow = group->items;
    return last_operand(term);
}

static int run_groups(weir_proc *p, struct term term, const struct handler *handler) {
    weir_flow *groups = weir_groups(make_flow(operand(term, 1)), NUMBER, apply_to_item,
                                    WEIR_UNBOUNDED, keep(operand(term, 0)));
    return fork_over(p, WEIR_UNBOUNDED, weir_checked(groups),
                     &(struct fork){term, handler, body_for_group});
}

const struct form ap_body_forms[] = {
    {"emit", {PURE}, .branch = run_emit},
    {"fail", {CODE}, .branch = run_fail},
    {"await", {TASK, BINDS | EXPRESSION, AP_BODY}, .branch = run_await},
    {"fork", {CONCURRENCY, FLOW, BINDS | EXPRESSION, AP_BODY}, .branch = run_fork},
    {"switch", {FLOW, BINDS | EXPRESSION, AP_BODY}, .branch = run_switch},
    {"do", {MANY | AP_BODY}, .branch = run_do},
    {"par", {MANY | AP_BODY}, .branch = run_par},
    {"if", {PURE, AP_BODY, AP_BODY}, .branch = run_if},
    {"probe", {NAME, AP_BODY}, .branch = run_probe},
    {"catch", {AP_BODY, BINDS | EXPRESSION, AP_BODY}, .branch = run_catch},
    {"catch-cancelled", {AP_BODY, AP_BODY}, .branch = run_catch},
    {"groups", {FN_OF_ONE, FLOW, BINDS | EXPRESSION, BINDS | FLOW, AP_BODY}, .branch = run_groups},
    {0},
};

static int run_first_branch(weir_proc *p, void *ctx) {
    return run_body(p, kept(ctx), NULL);
}

static weir_flow *make_ap(struct term term) {
    return weir_ap(NUMBER, run_first_branch, keep(operand(term, 0)));
}

static int delay_item(weir_proc *p, void *ctx, const void *item) {
    int result = weir_await(p, weir_sleep(weir_millis((uint64_t)value_at(kept(ctx), 0))), NULL);
    return result < 0 ? result : emit(p, *(const int64_t *)item);
}

static int delay_items(weir_proc *p, void *ctx) {
    return weir_fork(p, 1, make_flow(operand(kept(ctx), 1)), delay_item, ctx);
}

static weir_flow *make_delay_each(struct term term) {
    return weir_ap(NUMBER, delay_items, keep(term));
}

const struct form ap_flow_forms[] = {
    {"ap", {AP_BODY}, .flow = make_ap},
    {"delay-each", {PURE, FLOW}, .flow = make_delay_each},
    {0},
};
