/* Where messages end: the operators that pass verdicts. */
#include "flows/nats/reader.h"

/* The messages of an item, which is one or a weir_vec of them. */
struct lot {
    const weir_nats_message *messages;
    size_t count;
};

struct consumer {
    weir_nats *nats;
    bool batched;
    weir_task_fn *make;
    void *ctx;
};

static struct lot lot_of(const struct consumer *consumer, const void *item) {
    const weir_vec *batch = item;
    return consumer->batched ? (struct lot){batch->items, batch->count} : (struct lot){item, 1};
}

static bool is_of(const weir_nats *nats, struct lot lot) {
    for (size_t i = 0; i < lot.count; i++)
        if (!lot.messages[i].payload.owner || delivery_of(&lot.messages[i])->reader->nats != nats)
            return false;
    return true;
}

/* Only a message that failed by itself can be condemned. */
static void judge_lot(struct lot lot, enum verdict verdict, const weir_error *reason) {
    if (!lot.count)
        return;
    const struct reader *reader = delivery_of(lot.messages)->reader;
    if (verdict == FAILED && lot.count == 1 &&
        lot.messages->deliveries >= reader->settings.source.tries)
        verdict = CONDEMNED;
    lock(reader);
    for (size_t i = 0; i < lot.count; i++)
        weir__nats_judge(delivery_of(&lot.messages[i]), verdict, reason);
    unlock(reader);
}

/* A trial runs the task of a lot, whose item outlives it, and judges the lot by the outcome. */
struct trial_task {
    weir_desc desc;
    struct lot lot;
};

struct trial {
    weir_node node;
    weir_waiter work;
};

static void end_trial(weir_waiter *work) {
    weir_node *node = work->link.owner;
    weir_error *error = work->error;
    judge_lot(((const struct trial_task *)node->desc)->lot,
              !error            ? DONE
              : node->cancelled ? SPARED
                                : FAILED,
              error);
    if (!error)
        weir_drop(weir_task_type(weir_task_input(node->desc, 0)), work->out, 1);
    if (!node->cancelled)
        weir_error_unref(error);
    weir_end(node, node->cancelled ? error : NULL);
}

static void trial_start(weir_node *node) {
    struct trial *self = (struct trial *)node;
    struct lot lot = ((const struct trial_task *)node->desc)->lot;
    for (size_t i = 0; i < lot.count; i++)
        atomic_store_explicit(&delivery_of(&lot.messages[i])->in_task, true, memory_order_relaxed);
    self->work.on_end = end_trial;
    if (weir_begin(node, &self->work, weir_task_input(node->desc, 0), weir_scratch(node)))
        end_trial(&self->work);
}

static const weir_kind trial_kind = {.size = sizeof(struct trial), .start = trial_start};

#define FOREIGN "a message is not from this client"

static weir_task *make_trial(void *ctx, const void *item) {
    const struct consumer *consumer = ctx;
    struct lot lot = lot_of(consumer, item);
    if (!is_of(consumer->nats, lot))
        return weir_failure(&weir_void_type, WEIR_EINVAL, "weir_nats_consume: " FOREIGN);
    weir_task *work = consumer->make(consumer->ctx, item);
    if (!work || work->desc.fault)
        judge_lot(lot, SPARED, NULL);
    struct trial_task draft = {{.kind = &trial_kind,
                                .name = "weir_nats_consume",
                                .type = &weir_void_type,
                                .inputs = &work,
                                .input_count = 1,
                                .scratch = work ? weir_aligned(weir_task_type(work)->size) : 0},
                               lot};
    return weir_task_new(&draft.desc, sizeof draft);
}

static int acknowledge_item(void *ctx, const void *item) {
    const struct consumer *consumer = ctx;
    struct lot lot = lot_of(consumer, item);
    if (!is_of(consumer->nats, lot))
        return weir_fail(WEIR_EINVAL, "weir_nats_ack_each: " FOREIGN);
    judge_lot(lot, DONE, NULL);
    return 0;
}

/* NULL; or, with `in` consumed, a task that says why `name` cannot take it. */
static weir_task *refusal(const char *name, weir_flow *in, const char *lacking) {
    if (!in || in->desc.fault)
        return weir_drain(in);
    const weir_type *type = weir_flow_type(in);
    if (!lacking && (type == &weir_nats_message_type || type == &weir_vec_type))
        return NULL;
    weir_unref(in);
    return weir_failure(&weir_void_type, lacking ? WEIR_EINVAL : WEIR_ETYPE, "%s: needs %s", name,
                        lacking ? lacking : "a flow of weir_nats_message, or of weir_vec of them");
}

weir_task *weir_nats_consume(weir_flow *in, weir_nats *nats, size_t concurrency, weir_task_fn *make,
                             void *ctx) {
    weir_task *refused = refusal(__func__, in,
                                 !nats          ? "a client"
                                 : !make        ? "a function"
                                 : !concurrency ? "a concurrency of at least 1"
                                                : NULL);
    if (refused)
        return refused;
    struct consumer consumer = {nats, weir_flow_type(in) == &weir_vec_type, make, ctx};
    weir_flow *trials =
        weir_map_async_unordered(in, concurrency, &weir_void_type, make_trial, &consumer);
    return weir_seq(weir_drain(weir_capture(trials, sizeof consumer)), weir__nats_barrier(nats));
}

weir_task *weir_nats_ack_each(weir_flow *in, weir_nats *nats) {
    weir_task *refused = refusal(__func__, in, nats ? NULL : "a client");
    if (refused)
        return refused;
    struct consumer consumer = {.nats = nats, .batched = weir_flow_type(in) == &weir_vec_type};
    weir_task *each = weir_for_each(in, acknowledge_item, &consumer);
    return weir_seq(weir_capture(each, sizeof consumer), weir__nats_barrier(nats));
}

static weir_task *acknowledge_one(void *ctx, const void *message) {
    (void)ctx;
    struct delivery *delivery = delivery_of(message);
    lock(delivery->reader);
    weir__nats_judge(delivery, DONE, NULL);
    bool done = delivery->verdict == DONE;
    unlock(delivery->reader);
    return done ? weir__nats_barrier(delivery->reader->nats)
                : weir_failure(&weir_void_type, WEIR_ECLOSED,
                               "weir_nats_ack: the message has been handed back");
}

weir_task *weir_nats_ack(const weir_nats_message *message) {
    if (!message || !message->payload.owner)
        return weir_failure(&weir_void_type, WEIR_EINVAL, "weir_nats_ack: needs a message");
    return weir_then(weir_value(&weir_nats_message_type, message), &weir_void_type, acknowledge_one,
                     NULL);
}

struct sieve {
    weir_test_fn *test;
    void *ctx;
};

static int sift(void *ctx, const void *message) {
    const struct sieve *sieve = ctx;
    int result = sieve->test(sieve->ctx, message);
    if (result == 0)
        judge_lot((struct lot){message, 1}, DONE, NULL);
    return result;
}

weir_flow *weir_nats_filter(weir_flow *in, weir_test_fn *test, void *ctx) {
    if (in && !in->desc.fault && weir_flow_type(in) != &weir_nats_message_type) {
        weir_unref(in);
        return weir_from_task(weir_failure(&weir_nats_message_type, WEIR_ETYPE,
                                           "weir_nats_filter: needs a flow of weir_nats_message"));
    }
    struct sieve sieve = {test, ctx};
    return weir_capture(weir_filter(in, test ? sift : NULL, &sieve), sizeof sieve);
}
