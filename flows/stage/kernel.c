#include "flows/stage/kernel.h"

static void need_size(weir_desc *draft, const weir_kernel *kernel, size_t size,
                      const weir_type *type) {
    if (type && type->name && size != type->size)
        weir_refuse(draft, WEIR_ETYPE,
                    "kernel %s has a type of %zu bytes where the flow has %s, of %zu", kernel->name,
                    size, type->name, type->size);
}

weir_span_fn *weir__kernel_bind(weir_desc *draft, const weir_kernel *kernel,
                                weir_kernel_role role) {
    weir_need(draft, kernel && kernel->role == role, "a kernel from the macro of the same name");
    if (!kernel || draft->lacks)
        return NULL;
    need_size(draft, kernel, kernel->in_size, type_of(desc_input(draft, 0)));
    need_size(draft, kernel, kernel->out_size, draft->type);
    if (role == WEIR_KERNEL_ZIP)
        need_size(draft, kernel, kernel->other_size, type_of(desc_input(draft, 1)));
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return kernel->wide;
#endif
    return kernel->plain;
}

struct kernel_flow {
    weir_desc desc;
    weir_span_fn *run;
    size_t span;
};

static ALWAYS_INLINE bool run_span(weir_node *node, const void *items, size_t n) {
    const struct kernel_flow *flow = DESC_OF(node, struct kernel_flow);
    void *out = weir_scratch(node);
    size_t made = flow->run(flow->desc.ctx, items, NULL, n, out);
    return !made || weir_deliver(node, out, made);
}

static NOINLINE bool run_spans(weir_node *node, const void *items, size_t n, size_t span) {
    size_t size = input_type(node)->size;
    for (size_t done = 0; done < n; done += span)
        if (!run_span(node, item_after(items, done * size), min_size(span, n - done)))
            return false;
    return true;
}

static bool run_kernel(weir_input *input, const void *items, size_t n) {
    weir_node *node = input->link.owner;
    size_t span = DESC_OF(node, struct kernel_flow)->span;
    return n <= span ? run_span(node, items, n) : run_spans(node, items, n, span);
}

static void kernel_start(weir_node *node) {
    open_lazily(node, run_kernel);
}

static const weir_kind kernel_kind = {
    .size = sizeof(struct stage), .start = kernel_start, .pull = weir_pass_demand};

static weir_flow *kernel_new(weir_desc desc, const weir_kernel *kernel, weir_kernel_role role) {
    struct kernel_flow draft = {desc, .span = kernel_span(desc.type)};
    draft.run = weir__kernel_bind(&draft.desc, kernel, role);
    draft.desc.scratch = draft.span * slot_size(desc.type);
    return weir_flow_new(&draft.desc, sizeof draft);
}

weir_flow *weir_map_kernel(weir_flow *in, const weir_type *type, const weir_kernel *kernel,
                           void *ctx) {
    unsigned traits = WEIR_PURE | WEIR_CONTINUOUS | (type && type->drop ? WEIR_BULKY : 0);
    return kernel_new((weir_desc){DRAFT(kernel_kind, "weir_map_kernel", type), OVER(in), .ctx = ctx,
                                  .traits = traits_of(in, traits)},
                      kernel, WEIR_KERNEL_MAP);
}

weir_flow *weir_filter_kernel(weir_flow *in, const weir_kernel *kernel, void *ctx) {
    return kernel_new((weir_desc){DRAFT(kernel_kind, "weir_filter_kernel", type_of(in)), OVER(in),
                                  .ctx = ctx, .traits = traits_of(in, SAME_ITEMS)},
                      kernel, WEIR_KERNEL_FILTER);
}
