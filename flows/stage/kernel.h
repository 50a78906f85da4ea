/* What the stages that run a weir_kernel share. */
#ifndef WEIR_FLOWS_STAGE_KERNEL_H
#define WEIR_FLOWS_STAGE_KERNEL_H

#include <weir/kernel.h>

#include "rs/flow.h"

/* How many results of `type` a kernel makes at a time: few enough to stay in the first cache. */
static inline size_t kernel_span(const weir_type *type) {
    return type ? fit_count(type->size, 4096, 512) : 1;
}

/* The loop of `kernel` for this processor. Refuses `draft` if the kernel does not fit it. */
weir_span_fn *weir__kernel_bind(weir_desc *draft, const weir_kernel *kernel, weir_kernel_role role);

#endif
