/* Continuous flows and publishers. */
#include "tests/conformance/language.h"

static int write_atom(void *ctx, const void *in, void *out) {
    const weir_write *write = ctx;
    (void)in;
    *(int64_t *)out = 0;
    return weir_atom_set(write->atom, write->value);
}

static int declare_atom(struct term term, struct binding *binding, weir_loop *loop) {
    binding->atom = weir_atom_new(NUMBER, &(int64_t){literal(term, 1)});
    binding->flow = weir_watch(binding->atom);
    int result = binding->atom ? 0 : WEIR_ENOMEM;
    for (size_t i = 2; i < operand_count(term) && result == 0; i += 2) {
        weir_write *write = pool_alloc(sizeof *write);
        *write = (weir_write){binding->atom, &operand(term, i + 1).sexp->integer};
        result = start_timer(loop, literal(term, i), write_atom, write);
    }
    return result;
}

static int declare_store(struct term term, struct binding *binding, weir_loop *loop) {
    (void)loop;
    binding->store =
        weir_store_new(NUMBER, &(int64_t){literal(term, 2)}, apply_as_fold, keep(operand(term, 1)));
    binding->flow = weir_store_read(binding->store);
    return binding->store ? 0 : WEIR_ENOMEM;
}

static int declare_memo(struct term term, struct binding *binding, weir_loop *loop) {
    (void)loop;
    binding->task = weir_memo(make_task(operand(term, 1)));
    return 0;
}

static int declare_stream(struct term term, struct binding *binding, weir_loop *loop) {
    (void)loop;
    binding->flow = weir_stream(make_flow(operand(term, 1)), 1);
    return 0;
}

static int declare_signal(struct term term, struct binding *binding, weir_loop *loop) {
    weir_fold_fn *fold = operand_count(term) == 3 ? apply_as_fold : NULL;
    (void)loop;
    binding->flow = weir_signal(make_flow(operand(term, 1)), fold, keep(last_operand(term)));
    return 0;
}

const struct form signal_declarations[] = {
    {"atom", {NAME, INTEGER, PAIRS | INTEGER, INTEGER}, .declare = declare_atom, .declares = ATOM},
    {"store", {NAME, FN_OF_TWO, INTEGER}, .declare = declare_store, .declares = STORE},
    {"memo", {NAME, TASK}, .declare = declare_memo, .declares = TASK},
    {"stream", {NAME, FLOW}, .declare = declare_stream, .declares = FLOW},
    {"signal", {NAME, FLOW, OPTIONAL | FN_OF_TWO}, .declare = declare_signal, .declares = FLOW},
    {0},
};

static int set(void *ctx, void *out) {
    *(int64_t *)out = 0;
    return weir_atom_set(named(kept(ctx), 0)->atom, &(int64_t){value_at(kept(ctx), 1)});
}

static weir_task *make_set(struct term term) {
    return weir_call(NUMBER, set, keep(term));
}

/* It succeeds even if the store is frozen, or its function raises. */
static int append(void *ctx, void *out) {
    *(int64_t *)out = 0;
    int result = weir_store_append(named(kept(ctx), 0)->store, &(int64_t){value_at(kept(ctx), 1)});
    return result == WEIR_ENOMEM ? result : 0;
}

static weir_task *make_append(struct term term) {
    return weir_call(NUMBER, append, keep(term));
}

static int freeze(void *store, void *out) {
    *(int64_t *)out = 0;
    weir_store_freeze(store);
    return 0;
}

static weir_task *make_freeze(struct term term) {
    return weir_call(NUMBER, freeze, named(term, 0)->store);
}

const struct form signal_task_forms[] = {
    {"set", {ATOM, PURE}, .task = make_set},
    {"append", {STORE, PURE}, .task = make_append},
    {"freeze", {STORE}, .task = make_freeze},
    {0},
};

static int compute(weir_tracker *tracker, struct term body, int64_t *out) {
    const struct form *form = body.sexp->form;
    return form && form->compute ? form->compute(tracker, body, out) : evaluate(body, out);
}

static int compute_if(weir_tracker *tracker, struct term term, int64_t *out) {
    int64_t test;
    int result = evaluate(operand(term, 0), &test);
    return result < 0 ? result : compute(tracker, operand(term, test ? 1 : 2), out);
}

/* weir_track() knows a flow by its address, so it gets the binding's own. */
static int compute_track(weir_tracker *tracker, struct term term, int64_t *out) {
    struct term input = operand(term, 0);
    const struct binding *source = named(input.sexp->shape == SEXP_LIST ? input : term, 0);
    int64_t value;
    int result = weir_track(tracker, source->flow, &value);
    return result < 0 ? result : compute(tracker, continuation(term, value), out);
}

const struct form cp_body_forms[] = {
    {"if", {EXPRESSION, CP_BODY, CP_BODY}, .compute = compute_if},
    {"track", {TRACKED, BINDS | EXPRESSION, CP_BODY}, .compute = compute_track},
    {0},
};

static int compute_kept(weir_tracker *tracker, void *ctx, void *out) {
    return compute(tracker, kept(ctx), out);
}

static weir_flow *make_cp(struct term term) {
    return weir_cp(NUMBER, compute_kept, keep(operand(term, 0)));
}

static weir_flow *make_reader(struct term term) {
    return weir_ref(named(term, 0)->flow);
}

static weir_flow *make_latest(struct term term) {
    size_t count = operand_count(term) - 1;
    return weir_latest(make_flows(term, 1, count), count, NUMBER, apply_to_values,
                       keep(operand(term, 0)));
}

static weir_flow *make_sample(struct term term) {
    size_t count = operand_count(term) - 2;
    return weir_sample(make_flows(term, 1, count), count, make_flow(last_operand(term)), NUMBER,
                       apply_to_values, keep(operand(term, 0)));
}

static weir_flow *over_new_signal(struct term term) {
    weir_flow *signal = weir_signal(make_flow(operand(term, 1)), NULL, NULL);
    bind_owner(&term, name_at(term, 0))->flow = signal;
    return make_flow(last_operand(term));
}

static weir_flow *make_with_signal(struct term term) {
    return remade(over_new_signal, term);
}

const struct form signal_flow_forms[] = {
    {"watch", {ATOM}, .flow = make_reader},
    {"read", {STORE}, .flow = make_reader},
    {"latest", {FN_OF_REST, MANY | FLOW}, .flow = make_latest},
    {"sample", {FN_OF_REST, MANY | FLOW, FLOW}, .flow = make_sample},
    {"cp", {CP_BODY}, .flow = make_cp},
    {"with-signal", {BINDS | FLOW, FLOW, FLOW}, .flow = make_with_signal},
    {0},
};
