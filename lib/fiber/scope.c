/* What a fiber leaves behind: storage and clean-up tasks, ended last in, first out. */
#include <weir/task.h>

#include "lib/fiber/proc.h"

static struct scoped *scope_add(weir_proc *p, size_t value_size) {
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
    struct scoped *entry = scope_add(p, type->size);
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
    struct scoped *entry = scope_add(p, cleanup->desc.type->size);
    if (entry) {
        entry->cleanup = cleanup;
        return 0;
    }
    p->child.link.shielded = true;
    weir_error_unref(weir_catch(weir_await(p, cleanup, NULL)));
    p->child.link.shielded = false;
    return weir__no_memory();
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

/* An entry whose clean-up has begun has a `type` too, for the value that this gives. */
static void finish_cleanup(weir_proc *p) {
    if (p->child.error)
        p->scope->type = NULL;
    weir__error_merge(&p->error, weir__error_take(&p->child.error));
    scope_remove(&p->scope);
}

void weir__proc_unwind(weir_proc *p) {
    weir_node *node = &p->node;
    /* Flows that the body was reading may point into the scope, so they end first. */
    p->child.link.shielded = true;
    weir__node_dismiss_children(node);
    while (!node->children && p->scope) {
        struct scoped *entry = p->scope;
        if (!entry->cleanup) {
            scope_remove(&p->scope);
        } else if (entry->type) {
            finish_cleanup(p);
        } else {
            entry->type = entry->cleanup->desc.type;
            p->child.link.owned = &entry->cleanup->desc;
            weir_begin(node, &p->child, entry->cleanup, entry->value);
        }
    }
    if (node->children)
        return;
    if (p->has_value && p->error)
        type_drop(node->desc->type, weir_out(node), 1);
    weir_end(node, p->error);
}
