#include <weir/inspect.h>

#include "rs/flow.h"

struct progress_flow {
    weir_desc desc;
    weir_duration period;
    weir_progress_fn *report;
};

struct meter {
    struct stage stage;
    weir_timer timer;
    weir_duration began;
    weir_progress_report now, before;
};

static bool count_items(weir_input *input, const void *items, size_t n) {
    struct meter *self = (struct meter *)input->link.owner;
    const weir_type *type = self->stage.node.desc->type;
    self->now.items += n;
    if (type != &weir_bytes_type)
        self->now.bytes += n * type->size;
    for (size_t i = 0; type == &weir_bytes_type && i < n; i++)
        self->now.bytes += ((const weir_bytes *)items)[i].size;
    return weir_pass_items(input, items, n);
}

static void report_since(struct meter *self, weir_progress_report since) {
    const weir_node *node = &self->stage.node;
    weir_progress_report *now = &self->now;
    now->elapsed = loop_now(node->loop) - self->began;
    double seconds = (double)(now->elapsed - since.elapsed) / WEIR_SECOND;
    now->items_per_second = seconds > 0 ? (double)(now->items - since.items) / seconds : 0;
    now->bytes_per_second = seconds > 0 ? (double)(now->bytes - since.bytes) / seconds : 0;
    self->before = *now;
    DESC_OF(node, struct progress_flow)->report(node->desc->ctx, now);
}

/* Reports that were missed while the loop was held up are left out. */
static void await_next(struct meter *self) {
    weir_duration period = DESC_OF(&self->stage.node, struct progress_flow)->period;
    weir_timer_start(&self->timer, &self->stage.node,
                     add_time(self->began, weir_times(self->now.elapsed / period + 1, period)));
}

static void meter_start(weir_node *node) {
    struct meter *self = (struct meter *)node;
    self->began = loop_now(node->loop);
    await_next(self);
    open_lazily(node, count_items);
}

static void meter_step(weir_node *node) {
    struct meter *self = (struct meter *)node;
    if (self->timer.node)
        return;
    report_since(self, self->before);
    await_next(self);
}

static void meter_close(weir_node *node) {
    weir_timer_stop(&((struct meter *)node)->timer);
}

static void meter_destroy(weir_node *node) {
    ((struct meter *)node)->now.is_last = true;
    report_since((struct meter *)node, (weir_progress_report){0});
}

static const weir_kind meter_kind = {.size = sizeof(struct meter),
                                     .start = meter_start,
                                     .step = meter_step,
                                     .destroy = meter_destroy,
                                     .pull = weir_pass_demand,
                                     .close = meter_close};

weir_flow *weir_progress(weir_flow *in, weir_duration period, weir_progress_fn *report, void *ctx) {
    struct progress_flow draft = {{DRAFT(meter_kind, "weir_progress", type_of(in)), OVER(in),
                                   .ctx = ctx,
                                   .traits = traits_of(in, SAME_ITEMS | WEIR_CONTINUOUS)},
                                  period,
                                  report};
    weir_need(&draft.desc, period > 0, "a period above 0");
    weir_need(&draft.desc, report, "a function");
    return weir_flow_new(&draft.desc, sizeof draft);
}
