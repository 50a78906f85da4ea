/* Discrete flows, the stages of an eduction, and the tasks that consume a flow. */
#include "tests/conformance/language.h"

/*
 * Besides watching the protocol, weir_checked() ends only when its input has. A form must not learn
 * any earlier that the one before it is spent, though the stages of one eduction do.
 */
weir_flow *make_flow(struct term term) {
    if (term.sexp->shape == SEXP_NAME)
        return weir_checked(weir_ref(look_up(term.scope, term.sexp->text)->flow));
    return weir_checked(term.sexp->form->flow(term));
}

weir_flow **make_flows(struct term term, size_t from, size_t count) {
    weir_flow **flows = pool_alloc(count * sizeof *flows);
    for (size_t i = 0; i < count; i++)
        flows[i] = make_flow(operand(term, from + i));
    return flows;
}

static weir_flow *make_none(struct term term) {
    (void)term;
    return weir_none(NUMBER);
}

static weir_flow *make_seed(struct term term) {
    int64_t *values = pool_alloc(operand_count(term) * sizeof *values);
    for (size_t i = 0; i < operand_count(term); i++)
        values[i] = value_at(term, i);
    return weir_seed(NUMBER, values, operand_count(term));
}

static weir_flow *make_range(struct term term) {
    return weir_range(value_at(term, 0), value_at(term, 1));
}

static int next_timed(void *ctx, void *state, const void *previous, weir_task **task) {
    struct term term = kept(ctx);
    size_t at = 2 * (size_t)(*(int64_t *)state)++;
    (void)previous;
    if (at == operand_count(term))
        return WEIR_STOP;
    *task = sleep_then(value_at(term, at), evaluate_kept, keep(operand(term, at + 1)));
    return 0;
}

static weir_flow *make_timed(struct term term) {
    return weir_unfold(NUMBER, NUMBER, NULL, next_timed, keep(term));
}

static int count_tick(void *count, const void *in, void *out) {
    (void)in;
    *(int64_t *)out = ++*(int64_t *)count;
    return 0;
}

static int next_tick(void *ctx, void *state, const void *previous, weir_task **task) {
    (void)previous;
    *task = sleep_then(value_at(kept(ctx), 0), count_tick, state);
    return 0;
}

static weir_flow *make_ticks(struct term term) {
    return weir_unfold(NUMBER, NUMBER, NULL, next_tick, keep(term));
}

static weir_flow *add_stages(void *ctx, weir_flow *flow) {
    struct term term = kept(ctx);
    for (size_t i = 0; i + 1 < operand_count(term); i++)
        flow = operand(term, i).sexp->form->stage(operand(term, i), flow);
    return flow;
}

static weir_flow *make_eduction(struct term term) {
    return weir_eduction(make_flow(last_operand(term)), add_stages, &term);
}

/* For reduce and reductions, whose operands are FN E F [STOP]. */
static int fold_until_stop(void *ctx, const void *item, void *acc) {
    struct term term = kept(ctx), fn = operand(term, 0), stop = last_operand(term);
    int result = apply_as_fold(&fn, item, acc);
    if (result < 0 || operand_count(term) == 3)
        return result;
    result = apply_as_test(&stop, acc);
    return result > 0 ? WEIR_STOP : result;
}

static weir_flow *make_reductions(struct term term) {
    return weir_reductions(make_flow(operand(term, 2)), NUMBER, &(int64_t){value_at(term, 1)},
                           fold_until_stop, keep(term));
}

static weir_flow *make_buffer(struct term term) {
    return weir_buffer(make_flow(operand(term, 1)), (size_t)literal(term, 0));
}

static weir_flow *make_relieve(struct term term) {
    return weir_relieve(make_flow(operand(term, 1)), apply_as_fold, keep(operand(term, 0)));
}

static weir_flow *make_zip(struct term term) {
    size_t count = operand_count(term) - 1;
    return weir_zip(make_flows(term, 1, count), count, NUMBER, apply_to_values,
                    keep(operand(term, 0)));
}

static weir_flow *make_spy(struct term term) {
    return spied(name_at(term, 0), operand(term, 1));
}

const struct form flow_forms[] = {
    {"none", {NOTHING}, .flow = make_none},
    {"seed", {MANY | PURE}, .flow = make_seed},
    {"range", {PURE, PURE}, .flow = make_range},
    {"timed", {PAIRS | PURE, EXPRESSION}, .flow = make_timed},
    {"ticks", {PURE}, .flow = make_ticks},
    {"eduction", {MANY | STAGE, FLOW}, .flow = make_eduction},
    {"reductions", {FN_OF_TWO, PURE, FLOW, OPTIONAL | FN_OF_ONE}, .flow = make_reductions},
    {"buffer", {POSITIVE, FLOW}, .flow = make_buffer},
    {"relieve", {FN_OF_TWO, FLOW}, .flow = make_relieve},
    {"zip", {FN_OF_REST, MANY | FLOW}, .flow = make_zip},
    {"spy", {NAME, FLOW}, .flow = make_spy},
    {0},
};

static weir_flow *add_map(struct term term, weir_flow *in) {
    return weir_map(in, NUMBER, apply_to_item, keep(operand(term, 0)));
}

static weir_flow *add_filter(struct term term, weir_flow *in) {
    return weir_filter(in, apply_as_test, keep(operand(term, 0)));
}

static weir_flow *add_take(struct term term, weir_flow *in) {
    return weir_take(in, (size_t)literal(term, 0));
}

static weir_flow *add_take_while(struct term term, weir_flow *in) {
    return weir_take_while(in, apply_as_test, keep(operand(term, 0)));
}

static weir_flow *add_drop(struct term term, weir_flow *in) {
    return weir_skip(in, (size_t)literal(term, 0));
}

static weir_flow *add_drop_while(struct term term, weir_flow *in) {
    return weir_skip_while(in, apply_as_test, keep(operand(term, 0)));
}

static int put_run(void *ctx, const void *item, weir_outlet *outlet) {
    int64_t count;
    int result = apply_to_item(ctx, item, &count);
    for (int64_t i = 0; result == 0 && i < count; i++)
        result = weir_put(outlet, &(int64_t){*(const int64_t *)item + i});
    return result;
}

static weir_flow *add_mapcat(struct term term, weir_flow *in) {
    return weir_mapcat(in, NUMBER, put_run, keep(operand(term, 0)));
}

static weir_flow *add_dedupe(struct term term, weir_flow *in) {
    (void)term;
    return weir_dedupe(in);
}

static int fold_group(void *ctx, const void *in, void *out) {
    const weir_vec *group = in;
    const int64_t *items = group->items;
    int result = 0;
    *(int64_t *)out = items[0];
    for (size_t i = 1; i < group->count && result == 0; i++)
        result = apply_as_fold(ctx, &items[i], out);
    return result;
}

static weir_flow *add_partition(struct term term, weir_flow *in) {
    return weir_map(weir_partition(in, (size_t)literal(term, 0)), NUMBER, fold_group,
                    keep(operand(term, 1)));
}

const struct form stage_forms[] = {
    {"map", {FN_OF_ONE}, .stage = add_map},
    {"filter", {FN_OF_ONE}, .stage = add_filter},
    {"take", {POSITIVE}, .stage = add_take},
    {"take-while", {FN_OF_ONE}, .stage = add_take_while},
    {"drop", {INTEGER}, .stage = add_drop},
    {"drop-while", {FN_OF_ONE}, .stage = add_drop_while},
    {"mapcat", {FN_OF_ONE}, .stage = add_mapcat},
    {"dedupe", {NOTHING}, .stage = add_dedupe},
    {"partition", {POSITIVE, FN_OF_TWO}, .stage = add_partition},
    {0},
};

static weir_task *make_reduce(struct term term) {
    return weir_reduce(make_flow(operand(term, 2)), NUMBER, &(int64_t){value_at(term, 1)},
                       fold_until_stop, keep(term));
}

static int record_and_count(void *ctx, const void *item, void *count) {
    (void)ctx;
    record_value(*(const int64_t *)item);
    ++*(int64_t *)count;
    return 0;
}

static weir_task *make_drain(struct term term) {
    return weir_reduce(make_flow(operand(term, 0)), NUMBER, NULL, record_and_count, NULL);
}

const struct form consumer_forms[] = {
    {"reduce", {FN_OF_TWO, PURE, FLOW, OPTIONAL | FN_OF_ONE}, .task = make_reduce},
    {"drain", {FLOW}, .task = make_drain},
    {0},
};
