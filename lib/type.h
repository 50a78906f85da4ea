/* Values and handles, inlined for the hot paths. */
#ifndef WEIR_LIB_TYPE_H
#define WEIR_LIB_TYPE_H

#include <weir/describe.h>
#include <weir/error.h>
#include <weir/type.h>

#include "lib/util.h"

struct weir_handle {
    size_t refs;
    size_t size; /* of `data` */
    weir_destroy_fn *destroy;
    _Alignas(WEIR_MAX_ALIGN) char data[];
};

/* For queues of bytes, and text that a description keeps. */
extern const weir_type weir__char_type;

static inline bool handle_is_unique(const weir_handle *handle) {
    return __atomic_load_n(&handle->refs, __ATOMIC_ACQUIRE) == 1;
}

/* Defines T_type, for a pointer to a counted T. */
#define DEFINE_POINTER_TYPE(T, ref, unref)                                                         \
    static int T##_copy_all(void *to, const void *from, size_t n) {                                \
        for (size_t i = 0; i < n; i++)                                                             \
            ((struct T **)to)[i] = ref(((struct T *const *)from)[i]);                              \
        return 0;                                                                                  \
    }                                                                                              \
    static void T##_drop_all(void *values, size_t n) {                                             \
        for (size_t i = 0; i < n; i++)                                                             \
            unref(((struct T **)values)[i]);                                                       \
    }                                                                                              \
    const weir_type T##_type = WEIR_OWNING(struct T *, T##_copy_all, T##_drop_all)

/* What is wrong with a type, as words that follow "needs"; NULL if nothing is. */
static inline const char *type_flaw(const weir_type *type) {
    if (unlikely(!type || !type->name))
        return "a type that has a name";
    if (unlikely(type->size > WEIR_MAX_VALUE_SIZE))
        return "a type of at most 1 MiB; put a larger value behind a weir_handle";
    if (unlikely(type->align > WEIR_MAX_ALIGN))
        return "a type aligned to at most 16 bytes";
    if (unlikely(type->drop && !type->copy))
        return "a type with a copy for its drop; put what cannot be copied behind a weir_handle";
    return NULL;
}

/* 0, or a failure that blames the function `name`. */
int weir__type_check(const char *name, const weir_type *type);

static inline int type_copy(const weir_type *type, void *to, const void *from, size_t n) {
    if (type->copy)
        return type->copy(to, from, n);
    move_value(to, from, n * type->size);
    return 0;
}

static inline void type_drop(const weir_type *type, void *values, size_t n) {
    if (type->drop)
        type->drop(values, n);
}

bool weir__equal_words(const void *a, const void *b);

static inline bool type_equal(const weir_type *type, const void *a, const void *b) {
    if (type->equal == weir__equal_words)
        return memcmp(a, b, sizeof(uint64_t)) == 0;
    return type->equal && type->equal(a, b);
}

/* The type of the items, if weir made the vec; otherwise NULL. */
const weir_type *weir__vec_type(const weir_vec *vec);

/* A handle to a copy of one value, which box_value finds; NULL, with the current error set. */
weir_handle *weir__box(const weir_type *type, const void *value);

/* The same of what `make` gives. */
weir_handle *weir__box_made(const weir_type *type, weir_map_fn *make, void *ctx, const void *from);

static inline void *box_value(weir_handle *box) {
    return box->data + WEIR_MAX_ALIGN;
}

/* False for a count that was negative. */
static inline bool array_can_exist(const weir_type *type, size_t count) {
    ptrdiff_t size;
    return !type || !__builtin_mul_overflow(type->size, count, &size);
}

#endif
