/* Checking the type of a description for someone who is named: a typed callback, or the user. */
#include <weir/typed.h>

#include "lib/desc.h"
#include "lib/error.h"

static COLD weir_error *mismatch(const weir_desc *desc, const weir_type *type, const char *who) {
    if (type_flaw(type))
        return weir__error(WEIR_EINVAL, "%s: needs %s", who, type_flaw(type));
    if (!desc)
        return weir__error(WEIR_EINVAL, "%s: needs %s, but got NULL", who, type->name);
    bool is_namesake = strcmp(type->name, desc->type->name) == 0;
    return weir__error(WEIR_ETYPE, "%s: needs %s, but %s gives %s%s", who, type->name, desc->name,
                       is_namesake ? "another weir_type called " : "", desc->type->name);
}

/* An earlier fault stands, since it may well be the cause. */
static weir_desc *expect(weir_desc *desc, const weir_type *type, const char *who) {
    if (likely(desc && (desc->type == type || desc->fault)))
        return desc;
    weir_error *error = mismatch(desc, type, who ? who : "weir_expect");
    desc_unref(desc);
    return weir__desc_faulty(type, error);
}

static weir_desc *expect_size(weir_desc *desc, const weir_type *type, size_t size,
                              const char *who) {
    if (desc->fault || size == WEIR_UNSIZED || type_flaw(type) || type->size == size)
        return desc;
    return weir__desc_spoil(
        desc,
        weir__error(WEIR_ETYPE, "%s: needs a type of %zu bytes, but %s has %zu; see WEIR_BIND", who,
                    size, type->name, type->size));
}

static weir_desc *fit(weir_desc *desc, const weir_signature *to) {
    if (!to || !to->name)
        return weir__desc_spoil(desc, weir__error(WEIR_EINVAL, "a callback needs a signature"));
    desc = expect(desc, to->in, to->name);
    desc = expect_size(desc, to->in, to->in_size, to->name);
    return expect_size(desc, to->out, to->out_size, to->name);
}

weir_task *weir_task_expect(weir_task *task, const weir_type *type, const char *who) {
    return (weir_task *)expect((weir_desc *)task, type, who);
}

weir_flow *weir_flow_expect(weir_flow *flow, const weir_type *type, const char *who) {
    return (weir_flow *)expect((weir_desc *)flow, type, who);
}

weir_task *weir_task_fit(weir_task *task, const weir_signature *signature) {
    return (weir_task *)fit((weir_desc *)task, signature);
}

weir_flow *weir_flow_fit(weir_flow *flow, const weir_signature *signature) {
    return (weir_flow *)fit((weir_desc *)flow, signature);
}
