/* Stages in which items leave the tree of nodes: for a channel, a port, a publisher or an atom. */
#include "tests/stress/round.h"

/* What a fiber needs to send the items of `in` to one of the three. */
struct feeder {
    weir_flow *in;
    weir_channel *channel;
    weir_rdv *rdv;
    weir_mbx *mbx;
};

static void feeder_destroy(void *data) {
    struct feeder *feeder = data;
    weir_unref(feeder->in);
    weir_channel_unref(feeder->channel);
    weir_rdv_unref(feeder->rdv);
    weir_mbx_unref(feeder->mbx);
}

static void unref_handle(void *handle) {
    weir_handle_unref(handle);
}

static int put_nothing(void *ctx, const void *item, weir_outlet *outlet) {
    (void)ctx;
    (void)item;
    (void)outlet;
    return 0;
}

/* The items of `out`, while `feed` runs on a worker. If that fails, so does this. */
static weir_flow *fed(struct round *round, weir_flow *out, weir_sp_fn *feed, struct feeder feeder) {
    weir_handle *handle = weir_handle_new(sizeof feeder, feeder_destroy);
    if (!handle)
        round_fail(round, "out of memory");
    struct feeder *kept = weir_handle_data(handle);
    *kept = feeder;
    weir_task *fiber = weir_own(weir_sp(&weir_void_type, feed, kept), handle, unref_handle);
    weir_flow *feeding = weir_from_task(weir_on(any_worker(round), fiber));
    return weir_merge(&item_type,
                      WEIR_FLOWS(out, weir_mapcat(feeding, &item_type, put_nothing, NULL)));
}

static int feed_channel(weir_proc *p, void *ctx, void *out) {
    (void)out;
    const struct feeder *feeder = ctx;
    int result = weir_await(p, weir_into_channel(weir_ref(feeder->in), feeder->channel), NULL);
    if (result == 0)
        weir_channel_close(feeder->channel);
    return result;
}

weir_flow *through_channel(struct round *round, weir_flow *in) {
    weir_channel *channel = weir_channel_new(&item_type, any_capacity(round));
    weir_flow *out = weir_from_channel(channel);
    if (draw(round, 3) == 0) {
        round->is_ordered = false;
        weir_flow *rival = weir_flow_on_bounded(any_worker(round), weir_ref(out), 4);
        out = weir_merge(&item_type, WEIR_FLOWS(out, rival));
    }
    return fed(round, out, feed_channel, (struct feeder){in, .channel = channel});
}

static int send_to_port(weir_proc *p, const struct feeder *feeder, const struct item *item) {
    return feeder->rdv ? weir_await(p, weir_rdv_give(feeder->rdv, item), NULL)
                       : weir_mbx_post(feeder->mbx, item);
}

static int feed_port(weir_proc *p, void *ctx, void *out) {
    (void)out;
    const struct feeder *feeder = ctx;
    weir_cursor *cursor = weir_cursor_open(p, weir_ref(feeder->in));
    struct item item;
    int result;
    while ((result = weir_next(cursor, &item)) > 0) {
        result = send_to_port(p, feeder, &item);
        weir_drop(&item_type, &item, 1);
        if (result < 0)
            break;
    }
    return result < 0 ? result : send_to_port(p, feeder, &(struct item){0});
}

static int is_item(void *ctx, const void *item) {
    (void)ctx;
    return ((const struct item *)item)->round != NULL;
}

static weir_flow *until_the_end(weir_task *take) {
    return weir_take_while(weir_repeat(weir_from_task(take), WEIR_UNBOUNDED), is_item, NULL);
}

weir_flow *through_rendezvous(struct round *round, weir_flow *in) {
    weir_rdv *rdv = weir_rdv_new(&item_type);
    return fed(round, until_the_end(weir_rdv_take(rdv)), feed_port,
               (struct feeder){in, .rdv = rdv});
}

weir_flow *through_mailbox(struct round *round, weir_flow *in) {
    weir_mbx *mbx = weir_mbx_new(&item_type);
    return fed(round, until_the_end(weir_mbx_fetch(mbx)), feed_port,
               (struct feeder){in, .mbx = mbx});
}

static int copy_if_same(void *round, const void *const *values, size_t count, void *out) {
    const struct item *first = values[0], *last = values[count - 1];
    if (first->number != last->number)
        round_fail(round, "subscribers got %d and %d", first->number, last->number);
    return copy_item(NULL, first, out);
}

weir_flow *through_stream(struct round *round, weir_flow *in) {
    weir_flow *stream = weir_flow_home(weir_stream(in, 2), any_worker(round));
    weir_flow *afar = weir_flow_on(any_worker(round), weir_ref(stream));
    return weir_zip(WEIR_FLOWS(stream, afar), &item_type, copy_if_same, round);
}

weir_flow *through_bridge(struct round *round, weir_flow *in) {
    weir_rs_publisher *publisher = weir_publisher(any_worker(round), accounted(round, in));
    if (!publisher)
        round_fail(round, "no publisher: %s", weir_error_message());
    weir_subscribe_options options = {.capacity = any_capacity(round)};
    options.executor = draw(round, 4) ? NULL : weir_blk();
    weir_flow *flow = weir_subscribe(publisher, &item_type, &options);
    publisher->ops->unref(publisher);
    return flow;
}

static int add(void *ctx, const void *const *values, size_t count, void *out) {
    (void)ctx;
    *(int64_t *)out = *(const int64_t *)values[0] + *(const int64_t *)values[count - 1];
    return 0;
}

static int read_atom(weir_tracker *tracker, void *atom, void *out) {
    weir_flow *watch = weir_watch(atom);
    int result = weir_track(tracker, watch, (int64_t *)out);
    weir_unref(watch);
    return result;
}

weir_flow *balance_of(const struct commons *commons) {
    weir_flow *credit = weir_signal(weir_watch(commons->credit), NULL, NULL);
    weir_flow *debit = weir_cp(&weir_i64_type, read_atom, commons->debit);
    return weir_signal(weir_latest(WEIR_FLOWS(credit, debit), &weir_i64_type, add, NULL), NULL,
                       NULL);
}

/* One transaction moves the shared balance and keeps the item. */
static int transfer(void *newest, const void *value) {
    const struct item *item = value;
    const struct commons *commons = item->round->commons;
    int64_t credit = draw_for(item, 5, 1000), debit = -credit;
    weir_write writes[] = {{commons->credit, &credit}, {newest, item}, {commons->debit, &debit}};
    return weir_transact(writes, 3);
}

static int copy_if_balanced(void *round, const void *const *values, size_t count, void *out) {
    const struct item *newest = values[2];
    if (*(const int64_t *)values[0] || *(const int64_t *)values[1])
        round_fail(round, "a signal showed half a transaction");
    if (newest->round && *newest->owned != newest->number)
        round_fail(round, "a signal showed an item that was dropped");
    return copy_item(NULL, values[count - 1], out);
}

static void unref_atom(void *atom) {
    weir_atom_unref(atom);
}

weir_flow *through_signals(struct round *round, weir_flow *in) {
    weir_atom *newest = weir_atom_new(&item_type, &(struct item){0});
    weir_flow *signals[] = {balance_of(round->commons), weir_ref(round->commons->balance),
                            weir_signal(weir_watch(newest), NULL, NULL)};
    in = weir_own(weir_tap(in, transfer, newest), newest, unref_atom);
    if (draw(round, 2))
        in = weir_flow_on_bounded(any_worker(round), in, 2);
    return weir_sample(signals, 3, in, &item_type, copy_if_balanced, round);
}
