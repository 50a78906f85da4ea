/*
 * join, race and any: run children at once until one outcome decides.
 *
 * all-start:    every child starts, even after the decision; it is then cancelled at once.
 * prompt-return: a value that can no longer be used goes back to its port without waiting for the
 *               other children, whose clean-up may need it.
 */
#include <weir/queue.h>
#include <weir/task.h>

#include "lib/node.h"

enum decider {
    BY_FAILURE = 1,
    BY_SUCCESS = 2
};

struct group_task {
    weir_desc desc;
    enum decider decided_by;
    weir_combine_fn *combine;
    const weir_type *gathered; /* what `combine` gets in place of a ctx, for weir_gather */
};

/* The scratch holds a member for each input, then a pointer to each value, then the values. */
struct member {
    weir_waiter waiter;
    bool holds_outcome;
};

struct group {
    weir_node node;
    size_t begun, running;
    struct member *decider;
};

static struct member *members_of(const struct group *group) {
    return weir_scratch(&group->node);
}

static const weir_type *member_type(const struct group *group, const struct member *member) {
    return desc_input(group->node.desc, (size_t)(member - members_of(group)))->type;
}

static void dismiss_outcome(struct group *group, struct member *member) {
    weir_error *error = member->waiter.error;
    member->holds_outcome = false;
    if (!error)
        error = weir__give_back(&member->waiter, member_type(group, member));
    if (group->decider->waiter.error)
        weir__error_merge(&group->decider->waiter.error, error);
    else
        weir__error_discard(error);
}

static void decide(struct group *group, struct member *decider) {
    struct member *members = members_of(group);
    group->decider = decider;
    weir__node_cancel_children(&group->node);
    for (size_t i = 0; i < group->begun; i++)
        if (members[i].holds_outcome)
            dismiss_outcome(group, &members[i]);
}

static ALWAYS_INLINE void note_outcome(struct group *group, struct member *member) {
    enum decider outcome = member->waiter.error ? BY_FAILURE : BY_SUCCESS;
    if (group->decider)
        dismiss_outcome(group, member);
    else if (DESC_OF(&group->node, struct group_task)->decided_by & outcome)
        decide(group, member);
    else
        member->holds_outcome = true;
    group->running--;
}

static weir_error *lose_race(const struct group *group) {
    const struct member *members = members_of(group);
    size_t count = group->node.desc->input_count;
    weir_error *error =
        count ? weir__error(WEIR_ERACE, "weir_race: none of %zu tasks succeeded; the first: %s",
                            count, weir_error_text(members[0].waiter.error))
              : weir__error(WEIR_ERACE, "weir_race: there are no tasks");
    for (size_t i = 0; i < count; i++)
        weir__error_attach(&error, members[i].waiter.error);
    return error;
}

static weir_error *combine_values(const struct group *group) {
    const struct group_task *task = DESC_OF(&group->node, struct group_task);
    size_t count = task->desc.input_count;
    void **values = (void **)(members_of(group) + count);
    int result = task->combine
                     ? task->combine(task->gathered ? (void *)task->gathered : task->desc.ctx,
                                     (const void *const *)values, count, weir_out(&group->node))
                     : 0;
    weir_error *error = weir__outcome(result);
    for (size_t i = 0; i < count; i++)
        type_drop(desc_input(&task->desc, i)->type, values[i], 1);
    return error;
}

static void finish(struct group *group) {
    weir_node *node = &group->node;
    if (group->decider) {
        weir_waiter *winner = &group->decider->waiter;
        if (!winner->error)
            move_value(weir_out(node), winner->out, node->desc->type->size);
        weir__end_as(node, winner);
    } else if (DESC_OF(node, struct group_task)->decided_by & BY_SUCCESS) {
        weir_end(node, lose_race(group));
    } else {
        weir_end(node, combine_values(group));
    }
}

static void on_member_end(weir_waiter *waiter) {
    struct group *group = (struct group *)waiter->link.owner;
    note_outcome(group, (struct member *)waiter);
    if (!group->running)
        finish(group);
}

static size_t values_offset(size_t count) {
    return weir_aligned(count * (sizeof(struct member) + sizeof(void *)));
}

static void group_start(weir_node *node) {
    struct group *group = (struct group *)node;
    size_t count = group->running = node->desc->input_count;
    struct member *members = members_of(group);
    void **values = (void **)(members + count);
    char *value = (char *)members + values_offset(count);

    for (size_t i = 0; i < count; i++) {
        const weir_task *task = weir_task_input(node->desc, i);
        members[i].waiter.link.owned = NULL;
        members[i].waiter.link.shielded = members[i].holds_outcome = false;
        members[i].waiter.on_end = on_member_end;
        group->begun++;
        if (task_begin(node, &members[i].waiter, task, values[i] = value))
            note_outcome(group, &members[i]);
        value += slot_size(task->desc.type);
    }
    if (!group->running)
        finish(group);
}

static const weir_kind group_kind = {.size = sizeof(struct group), .start = group_start};

static struct group_task group_draft(const char *name, weir_task *const *tasks, size_t count,
                                     const weir_type *type, enum decider decided_by) {
    struct group_task draft = {.desc = {DRAFT(group_kind, name, type),
                                        .inputs = (const void *)tasks, .input_count = count,
                                        .scratch = values_offset(count)},
                               .decided_by = decided_by};
    for (size_t i = 0; tasks && i < count; i++)
        draft.desc.scratch += slot_size(type_of(tasks[i]));
    return draft;
}

static weir_task *join_new(const char *name, weir_task *const *tasks, size_t count,
                           const weir_type *type, weir_combine_fn *combine, void *ctx) {
    struct group_task draft = group_draft(name, tasks, count, type, BY_FAILURE);
    draft.combine = combine;
    draft.desc.ctx = ctx;
    weir_need(&draft.desc, combine || type == &weir_void_type, "a function to make its value");
    return weir_task_new(&draft.desc, sizeof draft);
}

weir_task *weir_join(weir_task *const *tasks, size_t count, const weir_type *type,
                     weir_combine_fn *combine, void *ctx) {
    return join_new("weir_join", tasks, count, type, combine, ctx);
}

static int gather_values(void *type, const void *const *values, size_t count, void *out) {
    weir_queue gathered = {.type = type};
    int result = weir_queue_reserve(&gathered, count);
    for (size_t i = 0; result >= 0 && i < count; i++)
        result = weir_queue_push(&gathered, values[i], 1);
    if (result >= 0)
        weir_queue_to_vec(&gathered, out);
    weir_queue_free(&gathered);
    return result;
}

weir_task *weir_gather(weir_task *const *tasks, size_t count) {
    const weir_type *type = type_of(tasks && count ? tasks[0] : NULL);
    struct group_task draft = group_draft("weir_gather", tasks, count, &weir_vec_type, BY_FAILURE);
    draft.combine = gather_values;
    draft.gathered = type;
    weir_need_inputs_of(&draft.desc, type);
    return weir_task_new(&draft.desc, sizeof draft);
}

weir_task *weir_all(weir_task *const *tasks, size_t count, const weir_type *type,
                    weir_combine_fn *combine, void *ctx) {
    weir_task *all = join_new("weir_all", tasks, count, type, combine, ctx);
    weir_task **inputs = (weir_task **)all->desc.inputs;
    for (size_t i = 0; i < all->desc.input_count; i++) {
        inputs[i] = weir_attempt(inputs[i]);
        all->desc.node_size += slot_size(&weir_result_type);
    }
    return all;
}

weir_task *weir_race(const weir_type *type, weir_task *const *tasks, size_t count) {
    struct group_task draft = group_draft("weir_race", tasks, count, type, BY_SUCCESS);
    weir_need_inputs_of(&draft.desc, type);
    return weir_task_new(&draft.desc, sizeof draft);
}

weir_task *weir_any(const weir_type *type, weir_task *const *tasks, size_t count) {
    struct group_task draft = group_draft("weir_any", tasks, count, type, BY_SUCCESS | BY_FAILURE);
    weir_need(&draft.desc, count > 0, "at least one task");
    weir_need_inputs_of(&draft.desc, type);
    return weir_task_new(&draft.desc, sizeof draft);
}
