/* Checks a case against the tables of forms, and notes in each list which form it is. */
#include <string.h>

#include "tests/conformance/language.h"

/* A product of two such literals fits in 64 bits. */
#define MAX_LITERAL 2000000000

static const struct {
    const char *what;
    const struct form *tables[6];
} sorts[] = {
    [INTEGER] = {.what = "an integer up to 2000000000"},
    [POSITIVE] = {.what = "a positive integer"},
    [CODE] = {.what = "a code from 1 to 99"},
    [CONCURRENCY] = {.what = "a positive integer or inf"},
    [NAME] = {.what = "a name"},
    [EXPRESSION] = {"an expression", {operator_forms, choice_forms, effect_forms}},
    [PURE] = {"a pure expression", {operator_forms, choice_forms}},
    [FN_OF_REST] = {"a function", {operator_forms}},
    [TASK] = {"a task", {task_forms, port_forms, consumer_forms, signal_task_forms}},
    [STEP] = {"a task", {step_forms, task_forms, port_forms, consumer_forms, signal_task_forms}},
    [FLOW] = {"a flow", {flow_forms, ap_flow_forms, signal_flow_forms}},
    [STAGE] = {"a stage", {stage_forms}},
    [AP_BODY] = {"the body of an ap", {ap_body_forms}},
    [CP_BODY] = {"the body of a cp", {cp_body_forms, operator_forms, effect_forms}},
    [TRACKED] = {.what = "a watch or a signal"},
    [DECLARATION] = {"a declaration", {port_declarations, signal_declarations}},
    [DFV] = {.what = "a dfv"},
    [MBX] = {.what = "an mbx"},
    [RDV] = {.what = "an rdv"},
    [SEM] = {.what = "a sem"},
    [ATOM] = {.what = "an atom"},
    [STORE] = {.what = "a store"},
};

static const char *check(struct sexp *sexp, enum sort sort, const struct binding *scope);

static const char *expected(const char *what, const struct sexp *sexp) {
    if (sexp->count)
        return pool_printf("line %u: expected %s, not (%s ...)", sexp->line, what,
                           sexp->items[0]->text);
    return pool_printf("line %u: expected %s, not %s", sexp->line, what, sexp->text);
}

static const char *unless(bool ok, enum sort sort, const struct sexp *sexp) {
    return ok ? NULL : expected(sorts[sort].what, sexp);
}

static bool is_between(const struct sexp *sexp, int64_t least, int64_t most) {
    return sexp->shape == SEXP_INTEGER && sexp->integer >= least && sexp->integer <= most;
}

static const struct form *find_form(enum sort sort, const struct sexp *name) {
    for (const struct form *const *table = sorts[sort].tables; *table; table++)
        for (const struct form *form = *table; form->name; form++)
            if (is_name(name, form->name))
                return form;
    return NULL;
}

static const char *declare(const struct binding **scope, const struct sexp *name, enum sort sort) {
    struct term term = {name, *scope};
    bind_name(&term, name->text)->sort = sort;
    *scope = term.scope;
    return unless(name->shape == SEXP_NAME, NAME, name);
}

static const char *check_function(struct sexp *fn, size_t arity, const struct binding *scope) {
    if (arity > 0 && (fn->form = find_form(FN_OF_REST, fn)))
        return NULL;
    if (!is_headed(fn, "fn") || fn->count != arity + 2)
        return expected(pool_printf("a function of %zu", arity), fn);
    const char *problem = NULL;
    for (size_t i = 1; i <= arity && !problem; i++)
        problem = declare(&scope, fn->items[i], EXPRESSION);
    return problem ? problem : check(fn->items[arity + 1], EXPRESSION, scope);
}

/* What `form` wants at `index` when it is given `count` operands, a number that it takes. */
static unsigned wanted_at(const struct form *form, size_t index, size_t count) {
    const unsigned *operands = form->operands;
    size_t listed = 0, varying = 0;
    while (operands[listed])
        listed++;
    while (varying < listed && !(operands[varying] & (OPTIONAL | MANY | PAIRS)))
        varying++;
    if (index < varying || !(operands[varying] & (MANY | PAIRS)))
        return operands[index];
    if (operands[varying] & PAIRS)
        return operands[varying + (index - varying) % 2];
    return operands[count - index < listed - varying ? listed - (count - index) : varying];
}

static bool takes(const struct form *form, size_t count) {
    size_t listed = 0;
    unsigned flags = 0;
    for (; form->operands[listed]; listed++)
        flags |= form->operands[listed];
    if (flags & PAIRS)
        return count + 2 >= listed && (count + listed) % 2 == 0;
    if (flags & MANY)
        return count + 1 >= listed;
    return count == listed || (flags & OPTIONAL && count + 1 == listed);
}

static const char *check_form(struct sexp *list, enum sort sort, const struct binding *scope) {
    if (!list->count || !(list->form = find_form(sort, list->items[0])))
        return expected(sorts[sort].what, list);
    size_t count = list->count - 1;
    if (!takes(list->form, count))
        return pool_printf("line %u: %s cannot take %zu operands", list->line, list->form->name,
                           count);
    const struct binding *inner = scope;
    const char *problem = NULL;
    for (size_t i = 0; i < count && !problem; i++) {
        struct sexp *item = list->items[i + 1];
        unsigned wanted = wanted_at(list->form, i, count);
        enum sort item_sort = wanted & SORT_MASK;
        if (sort == PURE && item_sort == EXPRESSION)
            item_sort = PURE;
        if (wanted & BINDS)
            problem = declare(&inner, item, item_sort);
        else if (item_sort == FN_OF_REST)
            problem = check_function(item, count - i - 1, scope);
        else
            problem = check(item, item_sort, i == count - 1 ? inner : scope);
    }
    return problem;
}

/* A list is a form of `sort`; a name must have been bound as a `bound_as`. */
static const char *check_term(struct sexp *sexp, enum sort sort, enum sort bound_as,
                              const struct binding *scope) {
    if (sexp->shape == SEXP_LIST)
        return check_form(sexp, sort, scope);
    if (sexp->shape == SEXP_INTEGER && bound_as == EXPRESSION)
        return check(sexp, INTEGER, scope);
    const struct binding *binding = look_up(scope, sexp->text);
    return unless(binding && binding->sort == bound_as, sort, sexp);
}

static const char *check(struct sexp *sexp, enum sort sort, const struct binding *scope) {
    switch (sort) {
    case INTEGER:
        return unless(is_between(sexp, 0, MAX_LITERAL), sort, sexp);
    case POSITIVE:
        return unless(is_between(sexp, 1, MAX_LITERAL), sort, sexp);
    case CODE:
        return unless(is_between(sexp, 1, 99), sort, sexp);
    case CONCURRENCY:
        return unless(is_between(sexp, 1, MAX_LITERAL) || is_name(sexp, "inf"), sort, sexp);
    case NAME:
        return unless(sexp->shape == SEXP_NAME, sort, sexp);
    case FN_OF_ONE:
        return check_function(sexp, 1, scope);
    case FN_OF_TWO:
        return check_function(sexp, 2, scope);
    case PURE:
    case CP_BODY:
        return check_term(sexp, sort, EXPRESSION, scope);
    case STEP:
        return check_term(sexp, sort, TASK, scope);
    case TRACKED:
        return check_term(sexp, is_headed(sexp, "watch") ? FLOW : sort, FLOW, scope);
    default:
        return check_term(sexp, sort, sort, scope);
    }
}

/* The rest of `expect` needs no check: if it is wrong, it differs from what happened. */
static const char *check_expect(const struct sexp *expect, struct scenario *scenario) {
    if (!is_headed(expect, "expect") || expect->count < 3 || !is_headed(expect->items[2], "end") ||
        expect->items[2]->count < 3)
        return expected("(expect (trace ...) (end TIME ...) ...)", expect);
    struct sexp *end_time = expect->items[2]->items[1];
    scenario->expect = expect;
    scenario->end_time = end_time->integer;
    return check(end_time, INTEGER, NULL);
}

static const char *check_program(struct scenario *scenario, struct sexp *run) {
    const struct binding *scope = NULL;
    if (!is_headed(run, "run") || run->count != 2)
        return expected("(run TASK)", run);
    for (size_t i = 0; i < scenario->declaration_count; i++) {
        struct sexp *declaration = scenario->declarations[i];
        const char *problem = check_form(declaration, DECLARATION, scope);
        if (problem)
            return problem;
        declare(&scope, declaration->items[1], declaration->form->declares);
    }
    scenario->task = run->items[1];
    return check(run->items[1], TASK, scope);
}

const char *check_case(struct sexp *sexp, struct scenario *scenario) {
    if (!is_headed(sexp, "case") || sexp->count < 4 || sexp->items[1]->shape == SEXP_LIST)
        return expected("(case NAME ... (run TASK) ... (expect ...))", sexp);
    size_t at = sexp->count - 2;
    *scenario = (struct scenario){.whole = sexp, .declarations = sexp->items + 2};
    const char *problem = check_expect(sexp->items[at + 1], scenario);
    if (!problem && at > 2 && is_headed(sexp->items[at], "cancel-at")) {
        const struct sexp *cancel = sexp->items[at--];
        if (cancel->count != 2)
            return expected("(cancel-at TIME)", cancel);
        scenario->cancel_at = cancel->items[1];
        problem = check(cancel->items[1], INTEGER, NULL);
    }
    scenario->declaration_count = at - 2;
    return problem ? problem : check_program(scenario, sexp->items[at]);
}
