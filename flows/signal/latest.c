/*
 * latest and sample, which keep a cell for each continuous input. The ready cells are marked in a
 * bitmap, so a take finds them left to right, 64 at a time. A sampler is the last input, and has no cell.
 */
#include "flows/signal/cell.h"

struct latest_flow {
    weir_desc desc;
    weir_combine_fn *combine;
    size_t cell_count;
};

/* The scratch holds the cells, the pointers to their values, the bitmap, the result, the values. */
struct latest {
    weir_node node;
    struct cell *cells;
    size_t count; /* these four repeat the description, to spare its cache lines */
    const weir_type *type;
    weir_combine_fn *combine;
    void *ctx;
    const void **values;
    uint64_t *ready;
    void *result;
    size_t ready_count;
    size_t running, lacking; /* how many cells have not ended, and have no value yet */
    bool has_result;
    bool starved; /* these two are sample's, and latest's node ends before them */
    weir_reader sampler;
};

static size_t bitmap_words(size_t cells) {
    return (cells + 63) / 64;
}

static size_t result_offset(size_t cells) {
    return weir_aligned(cells * sizeof(struct cell) + (cells + 1) * sizeof(void *) +
                        bitmap_words(cells) * sizeof(uint64_t));
}

static void note_ready(weir_input *input) {
    struct latest *self = (struct latest *)input->link.owner;
    size_t index = (size_t)((struct cell *)input - self->cells);
    self->ready[index / 64] |= (uint64_t)1 << index % 64;
    self->ready_count++;
}

static void note_and_announce(weir_input *input) {
    note_ready(input);
    announce(input->link.owner);
}

static void note_done(weir_input *input) {
    ((struct latest *)input->link.owner)->running--;
}

static void open_cells(weir_node *node, void (*on_ready)(weir_input *)) {
    struct latest *self = (struct latest *)node;
    size_t count = self->running = self->lacking = DESC_OF(node, struct latest_flow)->cell_count;
    self->cells = weir_scratch(node);
    self->count = node->desc->input_count;
    self->type = node->desc->type;
    self->combine = DESC_OF(node, struct latest_flow)->combine;
    self->ctx = node->desc->ctx;
    self->values = (const void **)(self->cells + count);
    self->ready =
        memset((void *)(self->values + count + 1), 0, bitmap_words(count) * sizeof(uint64_t));
    self->result = (char *)self->cells + result_offset(count);
    char *storage = (char *)self->result + slot_size(node->desc->type);
    for (size_t i = 0; i < count; i++) {
        const weir_flow *flow = weir_flow_input(node->desc, i);
        struct cell *cell = &self->cells[i];
        *cell =
            (struct cell){{.on_next = weir__cell_keep, .on_ready = on_ready, .on_done = note_done},
                          flow->desc.type,
                          .value = storage};
        self->values[i] = storage;
        storage += cell_storage(cell->type);
        weir_state state = weir_open(node, &cell->input, flow);
        if (state == WEIR_MORE)
            note_ready(&cell->input);
        self->running -= state == WEIR_DONE;
    }
}

static ALWAYS_INLINE enum cell_news read_cell(struct latest *self, struct cell *cell) {
    bool lacked = !cell->has_value, ran = cell->input.link.child;
    self->ready_count--;
    enum cell_news news = cell_read(cell);
    self->lacking -= lacked && news;
    if (unlikely(cell->input.state == WEIR_MORE))
        note_ready(&cell->input);
    self->running -= ran && !cell->input.link.child;
    return news;
}

/* The most that any ready cell had to say. */
static ALWAYS_INLINE enum cell_news read_ready(struct latest *self) {
    enum cell_news most = NO_ITEM;
    for (size_t word = 0, unread = self->ready_count; unread; word++) {
        uint64_t bits = self->ready[word];
        for (self->ready[word] = 0; bits; bits &= bits - 1, unread -= !!unread) {
            enum cell_news news =
                read_cell(self, &self->cells[64 * word + (size_t)__builtin_ctzll(bits)]);
            most = news > most ? news : most;
        }
    }
    return most;
}

static ALWAYS_INLINE bool compute(struct latest *self) {
    if (self->has_result)
        type_drop(self->type, self->result, 1);
    int result = self->combine(self->ctx, self->values, self->count, self->result);
    return self->has_result = weir_try(&self->node, result) >= 0;
}

static void latest_start(weir_node *node) {
    open_cells(node, note_and_announce);
}

static weir_state latest_state(const weir_node *node) {
    const struct latest *self = (const struct latest *)node;
    if (self->ready_count || (!self->has_result && !self->lacking))
        return WEIR_MORE;
    return self->running ? WEIR_WAIT : WEIR_DONE;
}

static const void *latest_current(weir_node *node) {
    struct latest *self = (struct latest *)node;
    node->loop->pulls++;
    enum cell_news news = read_ready(self);
    node->loop->pulls--;
    bool gives = likely(!node->dismissing && !self->lacking) &&
                 (news == NEW_ITEM || !self->has_result ? compute(self) : news == EQUAL_ITEM);
    return current_is(node, gives ? self->result : NULL, latest_state(node));
}

static weir_state latest_pull(weir_node *node) {
    return pull_current(node, latest_current, latest_state);
}

static void latest_destroy(weir_node *node) {
    struct latest *self = (struct latest *)node;
    if (self->has_result)
        type_drop(node->desc->type, self->result, 1);
    for (size_t i = 0; i < DESC_OF(node, struct latest_flow)->cell_count; i++)
        cell_drop(&self->cells[i]);
}

static const weir_kind latest_kind = {.size = offsetof(struct latest, sampler),
                                      .start = latest_start,
                                      .destroy = latest_destroy,
                                      .pull = latest_pull,
                                      .state = latest_state,
                                      .current = latest_current};

static weir_flow *latest_new(struct latest_flow *draft) {
    weir_desc *desc = &draft->desc;
    desc->scratch = result_offset(draft->cell_count) + slot_size(desc->type);
    for (size_t i = 0; desc->inputs && i < draft->cell_count; i++)
        desc->scratch += cell_storage(type_of(desc_input(desc, i)));
    weir_need(desc, draft->combine, "a function");
    weir__need_continuous(desc, draft->cell_count);
    return weir_flow_new(desc, sizeof *draft);
}

weir_flow *weir_latest(weir_flow *const *flows, size_t count, const weir_type *type,
                       weir_combine_fn *combine, void *ctx) {
    return latest_new(&(struct latest_flow){{DRAFT(latest_kind, "weir_latest", type), .ctx = ctx,
                                             .inputs = (const void *)flows, .input_count = count,
                                             .traits = WEIR_CONTINUOUS},
                                            combine,
                                            count});
}

/* A sample waits if a cell has no value yet, as a signal of another loop at first has not. */
static weir_state sample_state(const weir_node *node) {
    const struct latest *self = (const struct latest *)node;
    if (self->sampler.held.count && self->starved && !self->ready_count)
        return self->running ? WEIR_WAIT : WEIR_DONE;
    return weir_reader_state(&self->sampler);
}

static void note_and_update(weir_input *input) {
    note_ready(input);
    if (unlikely(((struct latest *)input->link.owner)->starved))
        weir_update(input->link.owner);
}

static void update_sample(weir_input *sampler) {
    weir_update(sampler->link.owner);
}

static void sample_start(weir_node *node) {
    struct latest *self = (struct latest *)node;
    open_cells(node, note_and_update);
    self->sampler.input.on_ready = update_sample;
    weir_reader_open(node, &self->sampler,
                     weir_flow_input(node->desc, node->desc->input_count - 1));
}

static weir_state sample_pull(weir_node *node) {
    struct latest *self = (struct latest *)node;
    const void **item = &self->values[node->desc->input_count - 1];
    while (node->demand && !node->dismissing && (*item = weir_reader_peek(&self->sampler))) {
        read_ready(self);
        if ((self->starved = self->lacking > 0) || node->dismissing)
            break;
        if (compute(self))
            weir_deliver(node, self->result, 1);
        weir_queue_drop(&self->sampler.held, 1);
    }
    if (node->demand)
        weir_reader_pass_failure(&self->sampler);
    return sample_state(node);
}

static void sample_destroy(weir_node *node) {
    weir_reader_clear(&((struct latest *)node)->sampler);
    latest_destroy(node);
}

static const weir_kind sample_kind = {.size = sizeof(struct latest),
                                      .start = sample_start,
                                      .destroy = sample_destroy,
                                      .pull = sample_pull,
                                      .state = sample_state};

weir_flow *weir_sample(weir_flow *const *flows, size_t count, weir_flow *sampler,
                       const weir_type *type, weir_combine_fn *combine, void *ctx) {
    weir_queue inputs = {.type = &weir_ptr_type};
    struct latest_flow draft = {{DRAFT(sample_kind, "weir_sample", type), .ctx = ctx,
                                 .inputs = (const void *)flows, .input_count = count},
                                combine,
                                count};
    if ((flows || !count) && weir_queue_reserve(&inputs, count + 1) == 0) {
        weir_queue_push(&inputs, (const void *)flows, count);
        weir_queue_push(&inputs, (const void *)&sampler, 1);
        draft.desc.inputs = inputs.front;
        draft.desc.input_count++;
    } else {
        desc_unref(sampler);
        weir_refuse(&draft.desc, flows || !count ? WEIR_ENOMEM : WEIR_EINVAL,
                    "cannot list its inputs");
    }
    weir_flow *sample = latest_new(&draft);
    weir_queue_free(&inputs);
    return sample;
}
