/* The tree of running nodes: what tasks and flows share. */
#ifndef WEIR_LIB_NODE_H
#define WEIR_LIB_NODE_H

#include "lib/desc.h"
#include "lib/error.h"
#include "lib/loop.h"
#include "lib/type.h"

/* The description of `node`, as the operator's own structure. */
#define DESC_OF(node, T) ((const T *)(node)->desc)

/* Nesting that is allowed without a look at the stack. */
enum {
    DEPTH_ANY_STACK = 32
};

/* NULL if this thread's stack can take the operator `name` at `depth`. */
weir_error *weir__check_depth(const char *name, size_t depth);

/* Resolves an INDIRECT description and checks the depth. NULL, with `*error` set, if it cannot run. */
const weir_desc *weir__node_admit(const weir_node *owner, const weir_desc *desc,
                                  weir_error **error);

/* Hang a new node from `link`. NULL, with `*error` set, if there can be none. */
static ALWAYS_INLINE weir_node *node_new(weir_node *owner, weir_link *link, const weir_desc *desc,
                                         weir_error **error) {
    link->owner = owner;
    link->child = NULL;
    if (unlikely((desc->traits & INDIRECT) || owner->depth >= DEPTH_ANY_STACK) &&
        !(desc = weir__node_admit(owner, desc, error)))
        return NULL;
    const weir_kind *kind = desc->kind;
    weir_node *node = weir__alloc(desc->node_size);
    if (unlikely(!node)) {
        *error = weir__bare(WEIR_ENOMEM);
        return NULL;
    }
    clear_aligned((char *)node + (sizeof *node & ~(size_t)15), (char *)node + kind->size);
    *node = (weir_node){.kind = kind,
                        .desc = desc,
                        .loop = owner->loop,
                        .parent = link,
                        .depth = (uint16_t)(owner->depth + 1)};
    link->child = node;
    link->prev = &owner->children;
    if ((link->next = owner->children))
        link->next->prev = &link->next;
    owner->children = link;
    return node;
}

static inline void link_release(weir_link *link) {
    weir_desc *owned = link->owned;
    link->owned = NULL;
    desc_unref(owned);
}

static ALWAYS_INLINE void node_free(weir_node *node) {
    weir_link *link = node->parent;
    const weir_kind *kind = node->kind;
    if (kind->destroy)
        kind->destroy(node);
    list_leave(&node->turn);
    if ((*link->prev = link->next))
        link->next->prev = link->prev;
    link->child = NULL;
    weir__free(node, node->desc->node_size);
    link_release(link);
}

/* Abandon a flow, or cancel a task. */
static inline void node_dismiss(weir_node *node) {
    if (node->abandon)
        node->abandon(node);
    else
        weir_node_cancel(node);
}

/* Dismiss the node's children, those to come too. */
void weir__node_dismiss_children(weir_node *node);

/* Cancel the node's children, those to come too, without calling its own `cancel`. */
void weir__node_cancel_children(weir_node *node);

/* Whether the child that is starting will be cancelled as soon as it has. */
static inline bool link_is_cancelled(const weir_link *link) {
    return (link->owner->cancelled || link->owner->dismissing) && !link->shielded;
}

/* A child that has just started catches up with what its owner has been told. */
static inline void link_catch_up(const weir_link *link) {
    if (likely(!link_is_cancelled(link)) || !link->child)
        return;
    if (link->owner->dismissing)
        node_dismiss(link->child);
    else
        weir_node_cancel(link->child);
}

/* weir_begin, for the callers that do little else. */
static ALWAYS_INLINE bool task_begin(weir_node *owner, weir_waiter *waiter, const weir_task *task,
                                     void *out) {
    weir_link *link = &waiter->link;
    waiter->out = out;
    waiter->error = NULL;
    waiter->lender = NULL;
    weir_node *node = node_new(owner, link, &task->desc, &waiter->error);
    if (unlikely(!node)) {
        link_release(link);
        return true;
    }
    node->run = node->kind->step;
    link->starting = true;
    node->kind->start(node);
    link->starting = false;
    link_catch_up(link);
    return !link->child;
}

/* End a task as its child did, which wrote to the same `out`. The value can still be given back. */
void weir__end_as(weir_node *node, weir_waiter *child);

/* Return the child's value to the port that it came from directly, or else drop it. */
weir_error *weir__give_back(weir_waiter *child, const weir_type *type);

/* The `out` of weir_run or weir_await, checked; or a temporary place if there is none. */
struct receiver {
    const weir_type *unwanted; /* the type of the value to drop; NULL if the caller keeps it */
    void *out;
    _Alignas(WEIR_MAX_ALIGN) char small[32];
};

int weir__receiver_refuse(weir_task *task, size_t out_size, const char *name);

/* Consumes the task if it fails. */
static inline int receiver_open(struct receiver *receiver, weir_task *task, void *out,
                                size_t out_size, const char *name) {
    if (unlikely(!task || (out && out_size != task->desc.type->size && out_size != WEIR_UNSIZED)))
        return as_failure(weir__receiver_refuse(task, out_size, name));
    const weir_type *type = task->desc.type;
    receiver->unwanted = out ? NULL : type;
    receiver->out = out                                    ? out
                    : type->size <= sizeof receiver->small ? receiver->small
                                                           : weir__alloc(type->size);
    if (likely(receiver->out))
        return 0;
    desc_unref(task);
    return as_failure(weir__no_memory());
}

/* Consumes `error`, and returns its code. */
static inline int receiver_close(struct receiver *receiver, weir_error *error) {
    if (receiver->unwanted) {
        if (!error)
            type_drop(receiver->unwanted, receiver->out, 1);
        if (receiver->out != receiver->small)
            weir__free(receiver->out, receiver->unwanted->size);
    }
    return unlikely(error) ? weir_throw(error) : 0;
}

#endif
