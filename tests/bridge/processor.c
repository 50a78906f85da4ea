/* weir_processor, between a puppet and some probes. */
#include "tests/bridge/peers.h"

SUITE(processor);

enum {
    CAPACITY = 4
};

struct rig {
    weir_stages_fn *stages;
    size_t subscribers;
    struct puppet puppet;
    weir_loop *loop;
    weir_rs_processor *processor;
};

static void set_up(struct rig *rig, uint64_t seed) {
    rig->loop = weir_loop_new_virtual(seed);
    rig->processor = weir_processor(
        rig->loop, &counted_type,
        &(weir_processor_options){.input.capacity = CAPACITY, .subscribers = rig->subscribers},
        rig->stages, NULL);
    cr_assert(rig->processor, "%s", weir_error_message());
    weir_rs_publisher *source = puppet_publisher(&rig->puppet);
    source->ops->subscribe(source, &rig->processor->subscriber);
}

static void join(struct rig *rig, struct probe *probe) {
    probe_subscribe(probe, &rig->processor->publisher);
    settle(rig->loop);
}

static void tear_down(struct rig *rig, long cancels) {
    settle(rig->loop);
    cr_expect_eq(tally_get(&rig->puppet.cancels), cancels);
    rig->processor->publisher.ops->unref(&rig->processor->publisher);
    puppet_finish(&rig->puppet);
    cr_expect_eq(weir_loop_free(rig->loop), 0);
}

static void finish(struct rig *rig, struct probe *probe, long items, long ended, int code) {
    settle(rig->loop);
    cr_assert_eq(tally_get(&probe->refs), 0);
    cr_expect_eq(tally_get(&probe->items), items);
    probe_finish(probe, ended, code);
}

static void cancel_and_finish(struct rig *rig, struct probe *probe, long items) {
    settle(rig->loop);
    probe_cancel(probe);
    finish(rig, probe, items, 0, 0);
}

Test(processor, slowest_subscriber_bounds_the_others_and_the_publisher) {
    FOR_EACH_SEED(seed) {
        struct rig rig = {.puppet.on_request = puppet_meet_demand};
        struct probe slow = {0}, fast = {.at_first = WEIR_RS_UNBOUNDED};
        set_up(&rig, seed);
        join(&rig, &slow);
        join(&rig, &fast);
        cr_expect_eq(tally_get(&fast.items), CAPACITY);
        probe_request(&slow, 100);
        settle(rig.loop);
        cr_expect_eq(tally_get(&fast.items), 100 + CAPACITY);
        cr_expect_leq(rig.puppet.sent, 100 + 2 * CAPACITY);
        cancel_and_finish(&rig, &fast, 100 + CAPACITY);
        cr_expect_eq(tally_get(&rig.puppet.cancels), 0);
        cancel_and_finish(&rig, &slow, 100);
        tear_down(&rig, 1);
    }
}

Test(processor, subscriber_that_leaves_holds_no_one_back) {
    FOR_EACH_SEED(seed) {
        struct rig rig = {.puppet.on_request = puppet_meet_demand};
        struct probe slow = {0}, fast = {.at_first = 50};
        set_up(&rig, seed);
        join(&rig, &slow);
        join(&rig, &fast);
        probe_request(&slow, 0);
        finish(&rig, &slow, 0, 1, WEIR_EINVAL);
        cancel_and_finish(&rig, &fast, 50);
        tear_down(&rig, 1);
    }
}

Test(processor, newcomer_starts_at_the_oldest_item_that_is_held) {
    FOR_EACH_SEED(seed) {
        struct rig rig = {.puppet.on_request = puppet_meet_demand};
        struct probe first = {.at_first = 7}, second = {.at_first = 2, .items = {7}};
        set_up(&rig, seed);
        join(&rig, &first);
        join(&rig, &second);
        cancel_and_finish(&rig, &first, 7);
        cancel_and_finish(&rig, &second, 9);
        tear_down(&rig, 1);
    }
}

Test(processor, awaited_subscribers_miss_nothing_even_after_the_end) {
    FOR_EACH_SEED(seed) {
        struct rig rig = {.subscribers = 2};
        set_up(&rig, seed);
        settle(rig.loop);
        puppet_send(&rig.puppet, 3);
        puppet_complete(&rig.puppet);
        for (int i = 0; i < 3; i++) {
            struct probe probe = {.at_first = 3};
            join(&rig, &probe);
            finish(&rig, &probe, i < 2 ? 3 : 0, 1, 0);
        }
        tear_down(&rig, 0);
    }
}

Test(processor, failure_follows_requested_items_and_overtakes_the_rest) {
    FOR_EACH_SEED(seed) {
        struct rig rig = {0};
        struct probe probes[] = {{.at_first = 0}, {.at_first = 1}, {.at_first = 1, .per_item = 1}},
                     late = {0};
        set_up(&rig, seed);
        for (size_t i = 0; i < 3; i++)
            join(&rig, &probes[i]);
        puppet_send(&rig.puppet, 2);
        rig.puppet.subscriber->ops->on_error(rig.puppet.subscriber, BROKEN, "it broke");
        for (long i = 0; i < 3; i++)
            finish(&rig, &probes[i], i, 1, BROKEN);
        join(&rig, &late);
        finish(&rig, &late, 0, 1, BROKEN);
        cr_expect_str_eq(late.message, "it broke");
        tear_down(&rig, 0);
    }
}

static weir_flow *first_ten(void *ctx, weir_flow *in) {
    (void)ctx;
    return weir_take(in, 10);
}

static weir_flow *ten_of_its_own(void *ctx, weir_flow *in) {
    (void)ctx;
    weir_unref(in);
    return as_counted(weir_range(0, 10));
}

Test(processor, flow_that_ends_first_cancels_the_publisher) {
    FOR_EACH_SEED(seed) {
        struct rig rig = {seed % 2 ? first_ten : ten_of_its_own,
                          .puppet.on_request = puppet_meet_demand};
        struct probe probe = {.at_first = 10};
        set_up(&rig, seed);
        join(&rig, &probe);
        finish(&rig, &probe, 10, 1, 0);
        tear_down(&rig, 1);
    }
}

static weir_flow *twice(void *ctx, weir_flow *in) {
    (void)ctx;
    return weir_repeat(in, 2);
}

Test(processor, input_runs_only_once) {
    struct rig rig = {.stages = twice};
    struct probe probe = {0};
    set_up(&rig, 0);
    join(&rig, &probe);
    puppet_complete(&rig.puppet);
    finish(&rig, &probe, 0, 1, WEIR_EINVAL);
    cr_expect(strstr(probe.message, "only once"));
    tear_down(&rig, 0);
}

Test(processor, freeing_the_loop_cancels_both_sides) {
    FOR_EACH_SEED(seed) {
        struct rig rig = {.puppet.on_request = puppet_meet_demand};
        struct probe probe = {0};
        set_up(&rig, seed);
        probe_subscribe(&probe, &rig.processor->publisher);
        rig.processor->subscriber.ops->unref(&rig.processor->subscriber);
        if (seed % 2)
            settle(rig.loop);
        weir_loop_free(rig.loop);
        probe_finish(&probe, 1, WEIR_ECANCELED);
        cr_expect_eq(tally_get(&rig.puppet.cancels), 1);
        puppet_finish(&rig.puppet);
    }
}

static void count_release(void *released) {
    tally_add(released, 1);
}

static weir_flow *owning(void *released, weir_flow *in) {
    return weir_own(in, released, count_release);
}

Test(processor, flow_of_one_that_is_never_used_ends_with_the_last_reference) {
    weir_loop *loop = weir_loop_new_virtual(0);
    tally released = {0};
    weir_rs_processor *processor = weir_processor(loop, &counted_type, NULL, owning, &released);
    settle(loop);
    cr_expect_eq(tally_get(&released), 0);
    processor->publisher.ops->unref(&processor->publisher);
    settle(loop);
    cr_expect_eq(tally_get(&released), 1);
    weir_loop_free(loop);
}

Test(processor, items_reach_every_subscriber_across_threads) {
    struct producer producer = {.count = scaled_rounds(200000)};
    struct probe probes[] = {{.at_first = WEIR_RS_UNBOUNDED}, {.at_first = 1, .per_item = 1}};
    weir_rs_publisher *source = weir_publisher(weir_worker(0), produced_by(&producer));
    weir_rs_processor *processor = weir_processor(
        weir_worker(1), &counted_type,
        &(weir_processor_options){.input.executor = weir_blk(), .subscribers = 2}, NULL, NULL);
    source->ops->subscribe(source, &processor->subscriber);
    source->ops->unref(source);
    for (size_t i = 0; i < 2; i++)
        probe_subscribe(&probes[i], &processor->publisher);
    processor->publisher.ops->unref(&processor->publisher);
    for (size_t i = 0; i < 2; i++) {
        probe_finish(&probes[i], 1, 0);
        cr_expect_eq(tally_get(&probes[i].items), producer.count);
    }
}

static weir_flow *faulty(void *ctx, weir_flow *in) {
    (void)ctx;
    return weir_buffer(in, 0);
}

Test(processor, bad_arguments_give_no_processor) {
    cr_expect_null(weir_processor(NULL, &counted_type, NULL, NULL, NULL));
    cr_expect_null(weir_processor(weir_worker(0), NULL, NULL, NULL, NULL));
    cr_expect(strstr(weir_error_message(), "weir_processor"));
    cr_expect_null(weir_processor(weir_worker(0), &counted_type, NULL, faulty, NULL));
    cr_expect(strstr(weir_error_message(), "weir_buffer"));
}
