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
    desc_unref((void *)holding->origin);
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

static void release_step(weir_node *node) {
    struct releaser *self = (struct releaser *)node;
    for (struct holding *holding; (holding = self->next);) {
        const struct resource_desc *origin = holding->origin;
        if (holding->stored && origin->release && !self->begun) {
            self->begun = true;
            if (!weir_begin_made(node, &self->child,
                                 origin->release(origin->desc.ctx, holding->value), &weir_void_type,
                                 holding))
                return;
        }
        weir__error_merge(&self->error, weir__error_take(&self->child.error));
        self->begun = false;
        self->next = holding->outer;
        if (holding->stored)
            type_drop(holding->stored, holding->storage, 1);
        weir__holding_free(holding);
    }
    weir_end(node, self->error);
}

static void release_start(weir_node *node) {
    struct releaser *self = (struct releaser *)node;
    self->next = node->desc->ctx;
    self->child.link.shielded = true;
    release_step(node);
}

static const weir_kind release_kind = {
    .size = sizeof(struct releaser), .start = release_start, .step = release_step};

weir_task *weir__release_and_unref(struct holding *holding, weir_resource *resource) {
    weir_desc draft = {DRAFT(release_kind, "a resource's release", &weir_void_type), .ctx = holding,
                       .inputs = (const void *)&resource, .input_count = resource != NULL};
    return weir_task_new(&draft, sizeof draft);
}

weir_task *weir__release(struct holding *holding) {
    return weir__release_and_unref(holding, NULL);
}
