/* Operands and names. */
#include <string.h>

#include "tests/conformance/language.h"

size_t operand_count(struct term term) {
    return term.sexp->count - 1;
}

struct term operand(struct term term, size_t index) {
    return (struct term){term.sexp->items[index + 1], term.scope};
}

struct term last_operand(struct term term) {
    return operand(term, operand_count(term) - 1);
}

int64_t literal(struct term term, size_t index) {
    return operand(term, index).sexp->integer;
}

const char *name_at(struct term term, size_t index) {
    return operand(term, index).sexp->text;
}

const struct binding *look_up(const struct binding *scope, const char *name) {
    while (scope && strcmp(scope->name, name) != 0)
        scope = scope->outer;
    return scope;
}

const struct binding *named(struct term term, size_t index) {
    return look_up(term.scope, name_at(term, index));
}

static struct binding *enter(struct term *term, struct binding *binding, const char *name) {
    binding->name = name;
    binding->outer = term->scope;
    term->scope = binding;
    return binding;
}

struct binding *bind_name(struct term *term, const char *name) {
    return enter(term, pool_alloc(sizeof(struct binding)), name);
}

static void release_binding(void *data) {
    struct binding *binding = data;
    weir_unref(binding->task);
    weir_unref(binding->flow);
    weir_dfv_unref(binding->dfv);
    weir_mbx_unref(binding->mbx);
    weir_rdv_unref(binding->rdv);
    weir_sem_unref(binding->sem);
    weir_atom_unref(binding->atom);
    weir_store_unref(binding->store);
}

struct binding *bind_owner(struct term *term, const char *name) {
    return enter(term, pool_alloc_owning(sizeof(struct binding), release_binding), name);
}

struct term continuation(struct term term, int64_t value) {
    bind_name(&term, name_at(term, operand_count(term) - 2))->value = value;
    return last_operand(term);
}

void *keep(struct term term) {
    return memcpy(pool_alloc(sizeof term), &term, sizeof term);
}

struct term kept(const void *ctx) {
    return *(const struct term *)ctx;
}
