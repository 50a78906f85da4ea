/* weir_publisher, as a subscriber sees it. */
#include "tests/bridge/peers.h"

SUITE(publisher);

static void subscribe_to(struct probe *probe, weir_loop *loop, weir_flow *flow) {
    weir_rs_publisher *publisher = weir_publisher(loop, flow);
    cr_assert(publisher);
    probe_subscribe(probe, publisher);
    publisher->ops->unref(publisher);
}

/* A virtual loop that has done all that it can for `probe`. */
static weir_loop *serve(uint64_t seed, struct probe *probe, struct producer *producer) {
    weir_loop *loop = weir_loop_new_virtual(seed);
    subscribe_to(probe, loop, produced_by(producer));
    settle(loop);
    return loop;
}

/* Before the loop is freed, which would make the publisher let go in any case. */
static void finish(weir_loop *loop, struct probe *probe, long items, long ended, int code) {
    settle(loop);
    cr_assert_eq(tally_get(&probe->refs), 0);
    cr_expect_eq(tally_get(&probe->items), items);
    cr_expect_eq(counted_live(), 0);
    probe_finish(probe, ended, code);
    weir_loop_free(loop);
}

Test(publisher, gives_what_is_requested_and_takes_one_more) {
    FOR_EACH_SEED(seed) {
        struct producer producer = {.count = 10};
        struct probe probe = {0};
        weir_loop *loop = serve(seed, &probe, &producer);
        cr_expect_eq(tally_get(&probe.items), 0);
        probe_request(&probe, 2);
        probe_request(&probe, 3);
        settle(loop);
        cr_expect_eq(tally_get(&probe.items), 5);
        cr_expect_eq(tally_get(&producer.made), 6);
        probe_request(&probe, 5);
        finish(loop, &probe, 10, 1, 0);
    }
}

Test(publisher, takes_a_span_of_a_pure_flow) {
    weir_loop *loop = weir_loop_new_virtual(0);
    struct counted items[] = {counted_new(0), counted_new(1), counted_new(2)};
    struct probe probe = {0};
    subscribe_to(&probe, loop, weir_array(&counted_type, items, 3));
    settle(loop);
    cr_expect_eq(counted_live(), 6);
    weir_drop(&counted_type, items, 3);
    probe_request(&probe, 3);
    finish(loop, &probe, 3, 1, 0);
}

Test(publisher, demand_saturates) {
    FOR_EACH_SEED(seed) {
        struct probe probe = {.at_first = WEIR_RS_UNBOUNDED - 1, .per_item = WEIR_RS_UNBOUNDED};
        finish(serve(seed, &probe, &(struct producer){.count = 1000}), &probe, 1000, 1, 0);
    }
}

Test(publisher, request_inside_on_next_does_not_recurse) {
    FOR_EACH_SEED(seed) {
        struct probe probe = {.at_first = 1, .per_item = 1};
        finish(serve(seed, &probe, &(struct producer){.count = 1000}), &probe, 1000, 1, 0);
    }
}

Test(publisher, request_for_less_than_one_is_an_error) {
    const int64_t amounts[] = {0, -1, INT64_MIN};
    for (size_t i = 0; i < 3; i++) {
        struct producer producer = {.count = -1};
        struct probe probe = {.at_first = 2};
        weir_loop *loop = serve(i, &probe, &producer);
        probe_request(&probe, amounts[i]);
        finish(loop, &probe, 2, 1, -EINVAL);
        cr_expect(strstr(probe.message, "3.9"));
    }
}

Test(publisher, end_and_failure_need_no_demand) {
    FOR_EACH_SEED(seed) {
        struct producer producer = {.count = seed % 4, .fails = seed >= 4};
        struct probe probe = {.at_first = producer.count};
        finish(serve(seed, &probe, &producer), &probe, producer.count, 1,
               producer.fails ? BROKEN : 0);
        cr_expect_str_eq(probe.message, producer.fails ? "the producer broke" : "");
    }
}

Test(publisher, cancel_inside_on_next_is_the_end_of_the_signals) {
    FOR_EACH_SEED(seed) {
        struct producer producer = {.count = 8, .fails = seed % 2};
        struct probe probe = {.at_first = WEIR_RS_UNBOUNDED, .cancels_at = (long)seed + 1};
        finish(serve(seed, &probe, &producer), &probe, probe.cancels_at, 0, 0);
    }
}

Test(publisher, calls_after_a_cancel_do_nothing) {
    struct producer producer = {.count = -1};
    struct probe probe = {0};
    weir_loop *loop = serve(0, &probe, &producer);
    for (int64_t n = 1; n >= 0; n--) {
        probe_cancel(&probe);
        probe_request(&probe, n);
        settle(loop);
    }
    cr_expect_eq(tally_get(&probe.refs), 0);
    weir_loop_free(loop);
    probe_request(&probe, 1);
    probe_cancel(&probe);
    probe_finish(&probe, 0, 0);
    cr_expect_eq(tally_get(&probe.items), 0);
}

Test(publisher, freeing_the_loop_fails_a_subscriber_that_wants_nothing) {
    FOR_EACH_SEED(seed) {
        struct producer producer = {.count = -1};
        struct probe probe = {0};
        weir_loop *loop = weir_loop_new_virtual(seed);
        subscribe_to(&probe, loop, produced_by(&producer));
        if (seed % 2)
            settle(loop);
        weir_loop_free(loop);
        probe_finish(&probe, 1, WEIR_ECANCELED);
    }
}

Test(publisher, shutdown_fails_a_subscriber_that_wants_everything) {
    struct producer producer = {.count = -1};
    struct probe probe = {.at_first = WEIR_RS_UNBOUNDED};
    subscribe_to(&probe, weir_worker(0), produced_by(&producer));
    tally_await(&probe.items, 10);
    cr_assert_eq(weir_shutdown(), 0);
    probe_finish(&probe, 1, WEIR_ECANCELED);
}

Test(publisher, runs_the_flow_for_each_subscriber_and_signals_on_its_loop) {
    weir_rs_publisher *publisher = weir_publisher(weir_worker(1), as_counted(weir_range(0, 100)));
    struct probe probes[2] = {0};
    cr_expect_eq(publisher->item_size, sizeof(struct counted));
    for (size_t i = 0; i < 2; i++)
        probe_subscribe(&probes[i], publisher);
    publisher->ops->unref(publisher);
    for (size_t i = 0; i < 2; i++) {
        tally_await(&probes[i].greeted, 1);
        probe_request(&probes[i], 100);
        probe_finish(&probes[i], 1, 0);
        cr_expect_eq(tally_get(&probes[i].items), 100);
        cr_expect_eq(probes[i].loop, weir_worker(1));
    }
}

Test(publisher, requests_and_a_cancel_from_another_thread_are_never_missed) {
    for (long round = scaled_rounds(10000); round > 0; round--) {
        struct probe probe = {.per_item = round % 2};
        subscribe_to(&probe, weir_worker(0), as_counted(weir_range(0, INT64_MAX)));
        tally_await(&probe.greeted, 1);
        for (long i = 0; i < round % 5; i++) {
            tally_await(&probe.items, i);
            probe_request(&probe, 1);
        }
        probe_cancel(&probe);
        probe_finish(&probe, 0, 0);
    }
}

Test(publisher, bad_arguments_give_no_publisher) {
    cr_expect_null(weir_publisher(NULL, weir_range(0, 1)));
    cr_expect_null(weir_publisher(weir_worker(0), NULL));
    cr_expect(strstr(weir_error_message(), "weir_publisher"));
    cr_expect_null(weir_publisher(weir_worker(0), weir_buffer(weir_range(0, 1), 0)));
    cr_expect(strstr(weir_error_message(), "weir_buffer"));
}
