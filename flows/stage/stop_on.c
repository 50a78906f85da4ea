/* To stop is to cancel the input, and then take its WEIR_ECANCELED for the end. */
#include <weir/stage.h>

#include "rs/flow.h"

struct stopper {
    struct stage stage;
    weir_waiter trigger;
    bool triggered, stopped;
};

static void on_trigger(weir_waiter *trigger) {
    struct stopper *stopper = (struct stopper *)trigger->link.owner;
    weir_node *node = &stopper->stage.node;
    if (!trigger->error) {
        stopper->triggered = true;
        type_drop(desc_input(node->desc, 1)->type, trigger->out, 1);
        weir_node_cancel(stopper->stage.input.link.child);
    } else if (node->cancelled && weir__is_cancel(trigger->error)) {
        weir__error_discard(trigger->error); /* the input will say so, after its items */
    } else {
        weir_node_fail(node, trigger->error);
    }
}

static void on_input_failure(weir_input *input, weir_error *error) {
    struct stopper *stopper = (struct stopper *)input->link.owner;
    stopper->stopped = stopper->triggered && weir__is_cancel(error);
    input->link.owner->cut_short = stopper->stopped;
    if (stopper->stopped)
        weir__error_discard(error);
    else
        weir_node_fail(input->link.owner, error);
}

static void stop_on_start(weir_node *node) {
    struct stopper *stopper = (struct stopper *)node;
    stopper->stage.input.on_failure = on_input_failure;
    weir__pass_start(node);
    stopper->trigger.on_end = on_trigger;
    if (weir_begin(node, &stopper->trigger, weir_task_input(node->desc, 1), weir_scratch(node)))
        on_trigger(&stopper->trigger);
}

static weir_state stop_on_state(const weir_node *node) {
    const struct stopper *stopper = (const struct stopper *)node;
    return stopper->stopped ? WEIR_DONE : weir_state_of(&stopper->stage.input);
}

static weir_state stop_on_pull(weir_node *node) {
    weir_request(&((struct stage *)node)->input, node->demand);
    return stop_on_state(node);
}

static const weir_kind stop_on_kind = {.size = sizeof(struct stopper),
                                       .start = stop_on_start,
                                       .pull = stop_on_pull,
                                       .state = stop_on_state};

weir_flow *weir_stop_on(weir_flow *in, weir_task *trigger) {
    const void *inputs[] = {in, trigger};
    weir_desc draft = {DRAFT(stop_on_kind, "weir_stop_on", type_of(in)),
                       .inputs = (const void *)inputs, .input_count = 2,
                       .scratch = slot_size(type_of(trigger)), .traits = traits_of(in, SAME_ITEMS)};
    return weir_flow_new(&draft, sizeof draft);
}
