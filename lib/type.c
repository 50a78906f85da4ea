#include "lib/type.h"

#include "lib/alloc.h"

#define DEFINE_SCALAR_TYPE(name, T)                                                                \
    static bool name##_equal(const void *a, const void *b) {                                       \
        return memcmp(a, b, sizeof(T)) == 0;                                                       \
    }                                                                                              \
    const weir_type weir_##name##_type = {#T, sizeof(T), _Alignof(T), .equal = name##_equal}

DEFINE_SCALAR_TYPE(int, int);
DEFINE_SCALAR_TYPE(i64, int64_t);
DEFINE_SCALAR_TYPE(u64, uint64_t);
DEFINE_SCALAR_TYPE(double, double);
DEFINE_SCALAR_TYPE(ptr, void *);

const weir_type weir_void_type = {.name = "void", .align = 1};

int weir__type_check(const char *name, const weir_type *type) {
    const char *flaw = type_flaw(type);
    return flaw ? weir_fail(WEIR_EINVAL, "%s: needs %s", name, flaw) : 0;
}

int weir_copy(const weir_type *type, void *to, const void *from, size_t n) {
    int result = weir__type_check("weir_copy", type);
    if (result < 0 || n == 0 || type->size == 0)
        return result;
    if (!to || !from)
        return weir_fail(WEIR_EINVAL, "weir_copy: needs values and a place for them");
    return type_copy(type, to, from, n);
}

void weir_drop(const weir_type *type, void *values, size_t n) {
    if (type && values && n)
        type_drop(type, values, n);
}

static void box_destroy(void *data) {
    const weir_type *type = *(const weir_type **)data;
    type->drop((char *)data + WEIR_MAX_ALIGN, 1);
}

static ALWAYS_INLINE weir_handle *box_new(const weir_type *type, weir_map_fn *make, void *ctx,
                                          const void *from) {
    weir_handle *box = weir_handle_new(WEIR_MAX_ALIGN + type->size, NULL);
    if (!box)
        return NULL;
    int result = make ? make(ctx, from, box_value(box)) : type_copy(type, box_value(box), from, 1);
    if (result < 0) {
        weir_handle_unref(box);
        weir_throw(weir_catch(result));
        return NULL;
    }
    *(const weir_type **)box->data = type;
    box->destroy = type->drop ? box_destroy : NULL;
    return box;
}

weir_handle *weir__box(const weir_type *type, const void *value) {
    return box_new(type, NULL, NULL, value);
}

weir_handle *weir__box_made(const weir_type *type, weir_map_fn *make, void *ctx, const void *from) {
    return box_new(type, make, ctx, from);
}
