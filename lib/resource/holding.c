/* Acquiring one value, and releasing a chain of them. */
#include "lib/resource/resource.h"
#include "lib/task/wrap.h"

struct holding *weir__holding_new(const weir_desc *origin, size_t storage) {
    struct holding *holding = weir__alloc(sizeof *holding + storage);
    if (holding)
        *holding = (struct holding){.origin = desc_ref(origin), .size = sizeof *holding + storage};
    return holding;
}

void weir__holding_free(struct holding *holding) {
    if (holding->stored)
        type_drop(holding->stored, holding->storage, 1);
    desc_unref((void *)holding->origin);
    desc_unref(holding->kept);
    weir__free(holding, holding->size);
}

/* The holding is made first, so that nothing can fail once the value has been acquired. */
static void acquire_start(weir_node *node) {
    const weir_task *acquire = weir_task_input(node->desc, 0);
    struct holding *holding = weir__holding_new(node->desc, acquire->desc.type->size);
    if (holding)
        wrap_begin((struct wrap *)node, acquire, holding->storage);
    else
        weir_end(node, weir__bare(WEIR_ENOMEM));
}

static void acquire_step(weir_node *node) {
    const weir_waiter *child = &((struct wrap *)node)->child;
    struct holding *holding = WEIR_CONTAINER(child->out, struct holding, storage);
    void *(*unwrap)(void *) = holding->origin->unwrap;
    if (child->error) {
        weir__holding_free(holding);
    } else {
        holding->value = unwrap ? unwrap(holding->storage) : holding->storage;
        holding->stored = desc_input(node->desc, 0)->type;
        *(struct holding **)weir_out(node) = holding;
    }
    weir_end(node, child->error);
}

static const weir_kind acquire_kind = {
    .size = sizeof(struct wrap), .start = acquire_start, .step = acquire_step};

struct resource_desc weir__resource_draft(const char *name, weir_task *const *acquire) {
    return (struct resource_desc){.desc = {DRAFT(acquire_kind, name, &weir_ptr_type),
                                           OVER(*acquire), .value_type = type_of(*acquire)}};
}

weir_resource *weir_resource_new(weir_task *acquire, weir_task_fn *release, void *ctx) {
    struct resource_desc draft = weir__resource_draft("weir_resource_new", &acquire);
    draft.desc.ctx = ctx;
    draft.release = release;
    return (weir_resource *)weir__desc_new(&draft.desc, sizeof draft);
}

struct inspection {
    weir_inspect_fn *fn;
    void *ctx;
    const void *value;
    bool gives_result;
};

static int inspect(weir_job *job, void *ctx, void *out) {
    const struct inspection *inspection = ctx;
    int result = inspection->fn(job, inspection->ctx, inspection->value);
    if (result >= 0 && inspection->gives_result)
        *(int *)out = result;
    return result;
}

weir_task *weir__inspect_via(weir_executor *executor, const weir_type *type, weir_inspect_fn *fn,
                             void *ctx, const void *value) {
    struct inspection inspection = {fn, ctx, value, type == &weir_int_type};
    return weir_capture(weir_via(executor, type, inspect, &inspection), sizeof inspection);
}

/* The opening job keeps the executor alive. */
weir_resource *weir_resource_via(weir_executor *executor, const weir_type *type, weir_via_fn *open,
                                 weir_inspect_fn *close, void *ctx) {
    weir_task *acquire = weir_via(executor, type, open, ctx);
    struct resource_desc draft = weir__resource_draft("weir_resource_via", &acquire);
    draft.desc.ctx = ctx;
    draft.desc.traits = SHARES_CTX;
    draft.executor = executor;
    draft.close = close;
    return (weir_resource *)weir__desc_new(&draft.desc, sizeof draft);
}

const weir_type *weir_resource_type(const weir_resource *resource) {
    const weir_desc *desc = resource ? &resource->desc : NULL;
    while (desc && (desc->traits & INDIRECT))
        desc = desc->fault ? NULL : desc_input(desc, 0);
    return desc ? desc->value_type : &weir_void_type;
}

struct releaser {
    weir_node node;
    weir_waiter child;
    struct holding *next;
    bool begun; /* the release of `next` */
    weir_error *error;
};

static weir_task *make_release(const struct holding *holding) {
    const struct resource_desc *origin = holding->origin;
    if (origin->release)
        return origin->release(origin->desc.ctx, holding->value);
    return weir__inspect_via(origin->executor, &weir_void_type, origin->close, origin->desc.ctx,
                             holding->value);
}

static void release_step(weir_node *node) {
    struct releaser *self = (struct releaser *)node;
    for (struct holding *holding; (holding = self->next);) {
        if (holding->stored && (holding->origin->release || holding->origin->close) &&
            !self->begun) {
            self->begun = true;
            if (!weir_begin_made(node, &self->child, make_release(holding), &weir_void_type,
                                 holding))
                return;
        }
        weir__error_merge(&self->error, weir__error_take(&self->child.error));
        self->begun = false;
        self->next = holding->outer;
        weir__holding_free(holding);
    }
    weir_end(node, self->error);
}

static void release_start(weir_node *node) {
    struct releaser *self = (struct releaser *)node;
    self->next = node->desc->ctx;
    ((weir_desc *)node->desc)->ctx = NULL;
    self->child.link.shielded = true;
    release_step(node);
}

static void drop_if_never_run(weir_desc *desc) {
    for (struct holding *holding = desc->ctx, *outer; holding; holding = outer) {
        outer = holding->outer;
        weir__holding_free(holding);
    }
}

static const weir_kind release_kind = {.size = sizeof(struct releaser),
                                       .start = release_start,
                                       .step = release_step,
                                       .release = drop_if_never_run};

weir_task *weir__release_and_unref(struct holding *holding, weir_resource *resource) {
    weir_desc draft = {DRAFT(release_kind, "a resource's release", &weir_void_type), .ctx = holding,
                       .inputs = (const void *)&resource, .input_count = resource != NULL};
    return weir_task_new(&draft, sizeof draft);
}

weir_task *weir__release(struct holding *holding) {
    return weir__release_and_unref(holding, NULL);
}
