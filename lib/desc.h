/* Descriptions, as tasks and flows both use them. */
#ifndef WEIR_LIB_DESC_H
#define WEIR_LIB_DESC_H

#include <weir/node.h>

#include "lib/alloc.h"

/* Traits of the library's own. */
enum {
    INDIRECT = 1 << 8,   /* it is not started itself: it has a fault, or stands for its input */
    SHARES_CTX = 1 << 9, /* its first input is part of the same operator, and has the same ctx */
};

/* The start of most drafts. `input` is a variable that holds the only input. */
#define DRAFT(kind_, name_, type_) .kind = &(kind_), .name = (name_), .type = (type_)
#define OVER(input) .inputs = &(input), .input_count = 1
#define KEEPING(type_, value_) .value_type = (type_), .value = (value_), .value_count = 1

static inline weir_desc *desc_input(const weir_desc *desc, size_t index) {
    return ((weir_desc *const *)desc->inputs)[index];
}

/* These two are safe on the NULL that a careless caller passed, which is refused later. */
static inline const weir_type *type_of(const void *desc) {
    return desc ? ((const weir_desc *)desc)->type : &weir_void_type;
}

static inline unsigned traits_of(const void *desc, unsigned wanted) {
    return desc ? ((const weir_desc *)desc)->traits & wanted : 0;
}

/* The room for one value in scratch storage. */
static inline size_t slot_size(const weir_type *type) {
    return type ? weir_aligned(type->size) : 0;
}

/* WEIR_LEAF, if values of this type are handled with no callback. */
static inline unsigned leaf_if_plain(const weir_type *type) {
    return type && !type->copy ? WEIR_LEAF : 0;
}

weir_desc *weir__desc_new(weir_desc *draft, size_t size);

/* A description that fails with `error`, which is consumed. */
weir_desc *weir__desc_faulty(const weir_type *type, weir_error *error);

/* Consume `desc`, which may be NULL, and give one of its type that fails with `error`. */
weir_desc *weir__desc_spoil(weir_desc *desc, weir_error *error);

void weir__desc_free(weir_desc *desc);

/* For a description that a callback made: a faulty one in its place, unless it is of `type`. */
weir_desc *weir__desc_mismatch(weir_desc *made, const weir_type *type, const char *maker);

static inline weir_desc *desc_expect(weir_desc *made, const weir_type *type, const char *maker) {
    return likely(made && made->type == type) ? made : weir__desc_mismatch(made, type, maker);
}

/* For an operator that is built from others: `input`, or a fault in its place if not of `type`. */
weir_desc *weir__desc_require(weir_desc *input, const weir_type *type, const char *name);

/* `desc`; or, if it has a fault, NULL with that as the current error. */
weir_desc *weir__desc_or_null(weir_desc *desc);

/* Such an operator goes by its own name. */
weir_desc *weir__desc_named(weir_desc *desc, const char *name);

/* Whether the caller holds the only reference, and so may still change it. */
static inline bool desc_is_private(const weir_desc *desc) {
    return count_is_one(&desc->refs);
}

static inline void *desc_ref(const void *description) {
    weir_desc *desc = (weir_desc *)description;
    if (desc)
        count_up(&desc->refs);
    return desc;
}

static inline void desc_unref(void *description) {
    weir_desc *desc = description;
    if (desc && count_down(&desc->refs))
        weir__desc_free(desc);
}

/* Defines T_ref and T_unref for an object that is a description underneath. */
#define DEFINE_COUNTING(T)                                                                         \
    struct T *T##_ref(struct T *object) {                                                          \
        return desc_ref(object);                                                                   \
    }                                                                                              \
    void T##_unref(struct T *object) {                                                             \
        desc_unref(object);                                                                        \
    }

#endif
