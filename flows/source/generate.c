/* Sources that call back for each item. Their scratch holds the item, then the state. */
#include <weir/source.h>

#include "rs/flow.h"

struct generate_flow {
    weir_desc desc;
    weir_generate_fn *next;
    weir_unfold_fn *next_task;
};

struct source {
    weir_node node;
    void *state; /* NULL if it could not be made */
};

struct generator {
    struct source source;
    struct per_item to;
    bool stopped;
};

static bool make_state(weir_node *node) {
    void *state = (char *)weir_scratch(node) + slot_size(node->desc->type);
    if (weir_try(node, state_init(node->desc, state)) < 0)
        return false;
    ((struct source *)node)->state = state;
    return true;
}

static void drop_state(weir_node *node) {
    void *state = ((struct source *)node)->state;
    if (state && node->desc->value_type)
        type_drop(node->desc->value_type, state, 1);
}

static weir_flow *generator_new(struct generate_flow *draft, const weir_type *state_type,
                                const void *state) {
    weir_desc *desc = &draft->desc;
    desc->value_type = state_type;
    desc->value = state;
    desc->value_count = state != NULL;
    desc->scratch = slot_size(desc->type) + slot_size(state_type);
    weir_need(desc, draft->next || draft->next_task, "a function");
    weir_need(desc, state_type || !state, "a type for its state");
    return weir_flow_new(desc, sizeof *draft);
}

static void generate_start(weir_node *node) {
    ((struct generator *)node)->to = per_item_for(node);
    make_state(node);
}

static weir_state generate_state(const weir_node *node) {
    return ((const struct generator *)node)->stopped ? WEIR_DONE : WEIR_MORE;
}

/* Whether `next` gave an item. */
static ALWAYS_INLINE bool gave_item(struct generator *generator, int result) {
    if (unlikely(result))
        generator->stopped = weir__stopped(&generator->source.node, result);
    return !result;
}

static NOINLINE void generate_in_place(struct generator *generator, struct landing landing) {
    weir_node *node = &generator->source.node;
    weir_generate_fn *next = DESC_OF(node, struct generate_flow)->next;
    size_t size = node->desc->type->size, first = *landing.published, total = first;
    char *item = landing.next;
    void *ctx = node->desc->ctx, *state = generator->source.state;
    for (size_t end = first + node->demand;
         total != end && gave_item(generator, next(ctx, state, item)); item += size)
        landing_publish(&landing, ++total);
    spend_demand(node, total - first);
}

static ALWAYS_INLINE void generate_each(weir_node *node, const struct per_item *to, size_t wanted) {
    struct generator *generator = (struct generator *)node;
    weir_generate_fn *next = DESC_OF(node, struct generate_flow)->next;
    void (*drop)(void *, size_t) = node->desc->type->drop;
    void *ctx = node->desc->ctx, *state = generator->source.state, *item = weir_scratch(node);
    size_t given = 0;
    for (; given < wanted && gave_item(generator, next(ctx, state, item)); given++) {
        bool more = per_item_deliver(to, item);
        if (unlikely(drop))
            drop(item, 1);
        if (unlikely(!more))
            break;
    }
    spend_demand(node, given);
}

static NOINLINE void generate_many(weir_node *node) {
    struct per_item to = ((struct generator *)node)->to;
    generate_each(node, &to, node->demand);
}

/* Whoever may not read ahead asks for one item, which needs no loop. */
static weir_state generate_pull(weir_node *node) {
    struct generator *generator = (struct generator *)node;
    if (generator->to.sink.landing)
        generate_in_place(generator, *generator->to.sink.landing);
    else if (node->demand == 1)
        generate_each(node, &generator->to, 1);
    else
        generate_many(node);
    return generate_state(node);
}

static const weir_kind generate_kind = {.size = sizeof(struct generator),
                                        .start = generate_start,
                                        .cancel = weir_fail_cancelled,
                                        .destroy = drop_state,
                                        .pull = generate_pull,
                                        .state = generate_state};

weir_flow *weir_generate(const weir_type *type, const weir_type *state_type, const void *state,
                         weir_generate_fn *next, void *ctx) {
    struct generate_flow draft = {{DRAFT(generate_kind, "weir_generate", type), .ctx = ctx},
                                  .next = next};
    return generator_new(&draft, state_type, state);
}

/* weir_unfold, and weir_from_task, which is one whose only task is its input. */
struct unfolder {
    struct source source;
    weir_waiter task;
    bool holds_item;
};

static void on_task_end(weir_waiter *task) {
    struct unfolder *unfolder = (struct unfolder *)task->link.owner;
    unfolder->holds_item = !task->error;
    if (task->error)
        weir_node_fail(task->link.owner, task->error);
}

/* NULL at the end. */
static weir_task *next_task(weir_node *node, const void *previous) {
    void *state = ((struct source *)node)->state;
    weir_unfold_fn *next = DESC_OF(node, struct generate_flow)->next_task;
    weir_task *task = NULL;
    int result = next ? next(node->desc->ctx, state, previous, &task) : WEIR_STOP;
    if (result) {
        weir__stopped(node, result);
        return NULL;
    }
    if (!node->cancelled)
        return (weir_task *)desc_expect((weir_desc *)task, node->desc->type, node->desc->name);
    desc_unref(task);
    weir_node_fail(node, CANCELLED);
    return NULL;
}

static void begin(struct unfolder *unfolder, const weir_task *task) {
    weir_node *node = &unfolder->source.node;
    unfolder->task.on_end = on_task_end;
    if (task && weir_begin(node, &unfolder->task, task, weir_scratch(node)))
        on_task_end(&unfolder->task);
}

static void begin_made(struct unfolder *unfolder, weir_task *task) {
    unfolder->task.link.owned = (weir_desc *)task;
    begin(unfolder, task);
}

static void unfold_start(weir_node *node) {
    if (node->desc->input_count)
        begin((struct unfolder *)node, weir_task_input(node->desc, 0));
    else if (make_state(node))
        begin_made((struct unfolder *)node, next_task(node, NULL));
}

static weir_state unfold_state(const weir_node *node) {
    if (((const struct unfolder *)node)->holds_item)
        return WEIR_MORE;
    return node->children ? WEIR_WAIT : WEIR_DONE;
}

static weir_state unfold_pull(weir_node *node) {
    struct unfolder *unfolder = (struct unfolder *)node;
    void *item = weir_scratch(node);
    while (node->demand && unfolder->holds_item) {
        unfolder->holds_item = false;
        weir_task *task = weir_deliver(node, item, 1) ? next_task(node, item) : NULL;
        type_drop(node->desc->type, item, 1);
        begin_made(unfolder, task);
    }
    return unfold_state(node);
}

/* An item that was taken from a port, and that no one wants after all, goes back. */
static void unfold_destroy(weir_node *node) {
    struct unfolder *unfolder = (struct unfolder *)node;
    if (unfolder->holds_item)
        weir__error_discard(weir__give_back(&unfolder->task, node->desc->type));
    drop_state(node);
}

static void unfold_inspect(const weir_node *node, weir_status *status) {
    status->is_plumbing = node->desc->input_count;
}

static const weir_kind unfold_kind = {.size = sizeof(struct unfolder),
                                      .inspect = unfold_inspect,
                                      .start = unfold_start,
                                      .destroy = unfold_destroy,
                                      .pull = unfold_pull,
                                      .state = unfold_state};

weir_flow *weir_unfold(const weir_type *type, const weir_type *state_type, const void *state,
                       weir_unfold_fn *next, void *ctx) {
    struct generate_flow draft = {{DRAFT(unfold_kind, "weir_unfold", type), .ctx = ctx},
                                  .next_task = next};
    return generator_new(&draft, state_type, state);
}

weir_flow *weir_from_task(weir_task *task) {
    DRAFT_IN_PLACE(struct generate_flow, draft, 1, NULL);
    *draft = (struct generate_flow){.desc = {DRAFT(unfold_kind, "weir_from_task", type_of(task)),
                                             OVER(task), .scratch = slot_size(type_of(task))}};
    return SEAL(draft);
}
