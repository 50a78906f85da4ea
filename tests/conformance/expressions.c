/* Expressions, functions, and the codes that they raise. */
#include <inttypes.h>

#include "tests/conformance/language.h"

enum {
    MODULUS = 1000003,
    CODE_BASE = -20000, /* clear of errno's values and weir's own */
    INJECTED_CODE = 98,
    RACE_CODE = 99
};

int raise_code(int64_t code) {
    if (code == 0)
        return weir_fail(WEIR_ECANCELED, "cancelled");
    return weir_fail(CODE_BASE - (int)code, "code %" PRId64, code);
}

int64_t code_of(int failure, const char *message) {
    if (failure == WEIR_ECANCELED)
        return 0;
    if (is_injected(failure))
        return INJECTED_CODE;
    if (failure == WEIR_ERACE)
        return RACE_CODE;
    if (failure >= CODE_BASE)
        give_up(pool_printf("weir failed with %d: %s", failure, message));
    return CODE_BASE - failure;
}

int evaluate(struct term expression, int64_t *out) {
    const struct sexp *sexp = expression.sexp;
    if (sexp->shape == SEXP_LIST)
        return sexp->form->evaluate(expression, out);
    *out = sexp->shape == SEXP_NAME ? look_up(expression.scope, sexp->text)->value : sexp->integer;
    return 0;
}

int64_t value_at(struct term term, size_t index) {
    int64_t value = 0;
    evaluate(operand(term, index), &value);
    return value;
}

static int64_t divisor(int64_t b) {
    if (b == 0)
        give_up("division by zero");
    return b;
}

#define OPERATOR(name, result)                                                                     \
    static int64_t name(int64_t a, int64_t b) {                                                    \
        (void)a, (void)b;                                                                          \
        return result;                                                                             \
    }

OPERATOR(sum, (a + b) % MODULUS)
OPERATOR(product, (a * b) % MODULUS)
OPERATOR(mix, (31 * a + b) % MODULUS)
OPERATOR(quotient, a / divisor(b))
OPERATOR(modulo, a % divisor(b))
OPERATOR(smaller, a < b ? a : b)
OPERATOR(larger, a < b ? b : a)
OPERATOR(first, a)
OPERATOR(last, b)
OPERATOR(less, a < b)
OPERATOR(equal, a == b)

static int operation(struct term term, int64_t *out) {
    int64_t a, b;
    int result = evaluate(operand(term, 0), &a);
    if (result == 0 && (result = evaluate(operand(term, 1), &b)) == 0)
        *out = term.sexp->form->operate(a, b);
    return result;
}

#define OPERATION(name, fn)                                                                        \
    { name, {EXPRESSION, EXPRESSION}, .operate = fn, .evaluate = operation }

const struct form operator_forms[] = {
    OPERATION("+", sum),      OPERATION("*", product),   OPERATION("mix", mix),
    OPERATION("/", quotient), OPERATION("mod", modulo),  OPERATION("min", smaller),
    OPERATION("max", larger), OPERATION("first", first), OPERATION("last", last),
    OPERATION("<", less),     OPERATION("=", equal),     {0},
};

static int choice(struct term term, int64_t *out) {
    int64_t test;
    int result = evaluate(operand(term, 0), &test);
    return result < 0 ? result : evaluate(operand(term, test ? 1 : 2), out);
}

const struct form choice_forms[] = {
    {"if", {EXPRESSION, EXPRESSION, EXPRESSION}, .evaluate = choice},
    {0},
};

static int raising(struct term term, int64_t *out) {
    (void)out;
    return raise_code(literal(term, 0));
}

static int probed(struct term term, int64_t *out) {
    record_hit(name_at(term, 0), "");
    return evaluate(operand(term, 1), out);
}

const struct form effect_forms[] = {
    {"raise", {CODE}, .evaluate = raising},
    {"probe", {NAME, EXPRESSION}, .evaluate = probed},
    {0},
};

/* Nothing outlives an expression, so the parameters are bound on the stack. */
static int apply_from(size_t index, struct term fn, const int64_t *arguments, int64_t *out) {
    if (index == operand_count(fn) - 1)
        return evaluate(last_operand(fn), out);
    struct binding parameter = {
        .name = name_at(fn, index), .outer = fn.scope, .value = arguments[index]};
    return apply_from(index + 1, (struct term){fn.sexp, &parameter}, arguments, out);
}

int apply(struct term fn, const int64_t *arguments, size_t count, int64_t *out) {
    if (fn.sexp->shape == SEXP_LIST)
        return apply_from(0, fn, arguments, out);
    int64_t value = count ? arguments[0] : 0;
    for (size_t i = 1; i < count; i++)
        value = fn.sexp->form->operate(value, arguments[i]);
    *out = value;
    return 0;
}

int evaluate_kept(void *ctx, const void *in, void *out) {
    (void)in;
    return evaluate(kept(ctx), out);
}

int apply_to_item(void *ctx, const void *in, void *out) {
    return apply(kept(ctx), in, 1, out);
}

int apply_as_test(void *ctx, const void *item) {
    int64_t truth;
    int result = apply(kept(ctx), item, 1, &truth);
    return result < 0 ? result : truth != 0;
}

int apply_as_fold(void *ctx, const void *item, void *acc) {
    return apply(kept(ctx), (int64_t[]){*(int64_t *)acc, *(const int64_t *)item}, 2, acc);
}

int apply_to_values(void *ctx, const void *const *values, size_t count, void *out) {
    int64_t *arguments = pool_alloc(count * sizeof *arguments);
    for (size_t i = 0; i < count; i++)
        arguments[i] = *(const int64_t *)values[i];
    return apply(kept(ctx), arguments, count, out);
}
