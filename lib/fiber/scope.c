/* What a fiber leaves behind: storage and clean-up tasks, ended last in, first out. */
#include <weir/task.h>

#include "lib/fiber/proc.h"
#include "lib/resource/resource.h"

struct scoped *weir__scope_add(weir_proc *p, size_t value_size) {
    size_t size = sizeof(struct scoped) + value_size;
    struct scoped *entry = weir__new(size);
    if (entry) {
        *entry = (struct scoped){.next = p->scope, .size = size};
        p->scope = entry;
    }
    return entry;
}

void *weir_local(weir_proc *p, const weir_type *type) {
    if (proc_check(p, "weir_local") < 0 || weir__type_check("weir_local", type) < 0)
        return NULL;
    struct scoped *entry = weir__scope_add(p, type->size);
    if (!entry)
        return NULL;
    entry->type = type;
    return entry->value;
}

int weir_defer(weir_proc *p, weir_task *cleanup) {
    int result = proc_check(p, "weir_defer");
    if (result < 0 || !cleanup || cleanup->desc.fault) {
        weir_error *error = result < 0 ? weir_catch(result)
                            : cleanup  ? weir_error_ref(cleanup->desc.fault)
                                       : weir__error(WEIR_EINVAL, "weir_defer: the task is NULL");
        desc_unref(cleanup);
        return weir_throw(error);
    }
    enum reserve_share before = reserve_open(SHARE_TO_PREPARE);
    struct holding *holding = weir__holding_new(NULL, cleanup->desc.type->size);
    struct scoped *entry = holding ? weir__scope_add(p, 0) : NULL;
    reserve_close(before);
    if (!entry) {
        desc_unref(holding);
        desc_unref(cleanup);
        return weir__no_memory();
    }
    holding->cleanup = cleanup;
    entry->cleanup = weir__release(holding);
    return 0;
}

static void scope_remove(struct scoped **place) {
    struct scoped *entry = *place;
    *place = entry->next;
    if (entry->type)
        type_drop(entry->type, entry->value, 1);
    weir__free(entry, entry->size);
}

void weir__local_end(weir_proc *p, const void *local) {
    struct scoped **place = &p->scope;
    while ((*place)->value != local)
        place = &(*place)->next;
    scope_remove(place);
}

void weir__proc_unwind(weir_proc *p) {
    weir_node *node = &p->node;
    /* Flows that the body was reading may point into the scope, so they end first. */
    p->child.link.shielded = true;
    weir__node_dismiss_children(node);
    while (!node->children && p->scope) {
        struct scoped *entry = p->scope;
        weir_task *cleanup = entry->cleanup;
        weir__error_merge(&p->error, weir__error_take(&p->child.error));
        entry->cleanup = NULL; /* the entry stays until that has ended */
        if (cleanup)
            weir_begin_made(node, &p->child, cleanup, &weir_void_type, entry->value);
        else
            scope_remove(&p->scope);
    }
    if (node->children)
        return;
    if (p->has_value && p->error)
        type_drop(node->desc->type, weir_out(node), 1);
    weir_end(node, p->error);
}
