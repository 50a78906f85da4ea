/*
 * Underneath, a resource is a task that gives a `struct holding *`: a chain, innermost first, of what
 * has been acquired. Its description's `value_type` is the type of the resource's value. Whoever gets
 * a holding must run weir__release of it.
 */
#ifndef WEIR_LIB_RESOURCE_RESOURCE_H
#define WEIR_LIB_RESOURCE_RESOURCE_H

#include <weir/resource.h>

#include "lib/node.h"

struct weir_resource {
    weir_desc desc;
};

struct holding {
    void *value; /* the resource's; it lies in this holding, or in one further along */
    struct holding *outer;
    const struct resource_desc *origin; /* a reference */
    weir_desc *kept;                    /* another, or NULL */
    const weir_type *stored;            /* what `storage` has; NULL if nothing */
    size_t size;
    _Alignas(WEIR_MAX_ALIGN) char storage[];
};

struct resource_desc {
    weir_desc desc;
    weir_task_fn *release;
    weir_executor *executor; /* weir_resource_via's, on which `close` runs */
    weir_inspect_fn *close;
    /* Where the resource's value is, if that is not what the input gave. */
    void *(*unwrap)(void *acquired);
};

/* The draft of weir_resource_new. */
struct resource_desc weir__resource_draft(const char *name, weir_task *const *acquire);

/* With a reference to `origin`, and nothing stored. NULL if memory ran out. */
struct holding *weir__holding_new(const weir_desc *origin, size_t storage);
void weir__holding_free(struct holding *holding);

/* The task that runs `fn` of `value` on `executor`, and gives its result as an int if `type` is that. */
weir_task *weir__inspect_via(weir_executor *executor, const weir_type *type, weir_inspect_fn *fn,
                             void *ctx, const void *value);

/* The void task that releases and frees `holding`. No cancel reaches it, and it runs only once. If it
 * never runs, for lack of memory, the values are still dropped. */
weir_task *weir__release(struct holding *holding);

/* The same, keeping `resource` (consumed) alive until then. */
weir_task *weir__release_and_unref(struct holding *holding, weir_resource *resource);

#endif
