/** @file
 * Kernels: pure, typed callbacks that run over a span at a time.
 *
 * Each macro stands for the head of a function, whose body follows. It also defines a loop around
 * that function, which the compiler inlines and vectorises, and a weir_kernel called @p name:
 *
 *     WEIR_MAP_KERNEL(triple, uint64_t, uint64_t, v) { return 3 * v + 1; }
 *     f = weir_map_kernel(f, &weir_u64_type, &triple, NULL);
 *
 * The body may read `const void *ctx`. It cannot fail and must have no effect, since it may run on
 * items that are never taken. A kernel over a pure flow is pure. In all else these stages are like
 * their per-item twins. Sizes are checked against the flows' types.
 */
#ifndef WEIR_KERNEL_H
#define WEIR_KERNEL_H

#include <weir/describe.h>

WEIR_BEGIN_DECLS

/** A kernel's loop. @p other is a zip's second input. @return How many items it wrote. */
typedef size_t weir_span_fn(const void *ctx, const void *in, const void *other, size_t n,
                            void *out);

/** What a kernel is for. */
typedef enum weir_kernel_role {
    WEIR_KERNEL_MAP,
    WEIR_KERNEL_FILTER,
    WEIR_KERNEL_REDUCE,
    WEIR_KERNEL_ZIP,
} weir_kernel_role;

/** What the macros define. */
typedef struct weir_kernel {
    const char *name;
    weir_kernel_role role;
    size_t in_size, other_size, out_size;
    weir_span_fn *plain; /**< For any processor. */
    weir_span_fn *wide;  /**< For one with AVX2, chosen at run time. */
} weir_kernel;

#if defined(__clang__) || !defined(__OPTIMIZE__)
#define WEIR_VECTORISE
#else
#define WEIR_VECTORISE                                                                             \
    __attribute__((optimize("tree-vectorize", "vect-cost-model=dynamic", "unroll-loops")))
#endif
#ifdef __x86_64__
#define WEIR_WIDE __attribute__((target("avx2")))
#else
#define WEIR_WIDE
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarations */
#define WEIR_KERNEL_LOOP(function, In, Other, Out, loop)                                           \
    static size_t function(const void *ctx, const void *in_, const void *other_, size_t n,         \
                           void *out_) {                                                           \
        In const *__restrict in = (In const *)in_;                                                 \
        Other const *__restrict other = (Other const *)other_;                                     \
        Out *__restrict out = (Out *)out_;                                                         \
        (void)other;                                                                               \
        loop                                                                                       \
    }

#define WEIR_KERNEL(name, role, In, Other, Out, loop, Result, ...)                                 \
    static inline __attribute__((always_inline)) Result name##_body(const void *, __VA_ARGS__);    \
    WEIR_VECTORISE WEIR_KERNEL_LOOP(name##_plain, In, Other, Out, loop)                            \
    WEIR_VECTORISE WEIR_WIDE WEIR_KERNEL_LOOP(name##_wide, In, Other, Out,                         \
                                              loop) static const weir_kernel name = {              \
        #name, role, sizeof(In), sizeof(Other), sizeof(Out), name##_plain, name##_wide};           \
    static inline Result name##_body(__attribute__((unused)) const void *ctx, __VA_ARGS__)

/** Heads `Out f(In item)`. */
#define WEIR_MAP_KERNEL(name, Out, In, item)                                                       \
    WEIR_KERNEL(name, WEIR_KERNEL_MAP, In, char, Out,                                              \
                for (size_t i = 0; i < n; i++) out[i] = name##_body(ctx, in[i]);                   \
                return n;, Out, In item)

/** Heads `bool f(In item)`. */
#define WEIR_FILTER_KERNEL(name, In, item)                                                         \
    WEIR_KERNEL(                                                                                   \
        name, WEIR_KERNEL_FILTER, In, char, In, size_t kept = 0; for (size_t i = 0; i < n; i++) {  \
            In candidate = in[i];                                                                  \
            out[kept] = candidate;                                                                 \
            kept += name##_body(ctx, candidate);                                                   \
        } return kept;                                                                             \
        , bool, In item)

/** Heads `Acc f(Acc acc, In item)`, which returns the new accumulator. */
#define WEIR_REDUCE_KERNEL(name, Acc, acc, In, item)                                               \
    WEIR_KERNEL(name, WEIR_KERNEL_REDUCE, In, char, Acc, Acc total = *out;                         \
                for (size_t i = 0; i < n; i++) total = name##_body(ctx, total, in[i]);             \
                *out = total; return 0;, Acc, Acc acc, In item)

/** Heads `Out f(A a, B b)`. */
#define WEIR_ZIP_KERNEL(name, Out, A, a, B, b)                                                     \
    WEIR_KERNEL(name, WEIR_KERNEL_ZIP, A, B, Out,                                                  \
                for (size_t i = 0; i < n; i++) out[i] = name##_body(ctx, in[i], other[i]);         \
                return n;, Out, A a, B b)
/* NOLINTEND(bugprone-macro-parentheses) */

/**
 * weir_map() with a kernel. The results are only lent onward and never dropped, so one may borrow
 * from its item, as a slice of a line does, and none may own anything of its own.
 */
WEIR_NEW weir_flow *weir_map_kernel(weir_flow *in, const weir_type *type, const weir_kernel *kernel,
                                    void *ctx);

/** weir_filter() with a kernel. */
WEIR_NEW weir_flow *weir_filter_kernel(weir_flow *in, const weir_kernel *kernel, void *ctx);

/** weir_zip() of two flows with a kernel, whose results are as for weir_map_kernel(). */
WEIR_NEW weir_flow *weir_zip_kernel(weir_flow *a, weir_flow *b, const weir_type *type,
                                    const weir_kernel *kernel, void *ctx);

/** weir_reduce() with a kernel, into a @p type that owns nothing. */
WEIR_NEW weir_task *weir_reduce_kernel(weir_flow *in, const weir_type *type, const void *initial,
                                       const weir_kernel *kernel, void *ctx);

WEIR_END_DECLS
#endif
