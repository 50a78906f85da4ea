#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/nats/fixture.h"

NATS_SUITE(sink);

static int publish_one(weir_nats_record record) {
    return weir_run(weir_nats_publish(weir_seed(&weir_nats_record_type, &record, 1), nats, SINK()),
                    NULL);
}

Test(sink, has_stored_every_record_when_it_succeeds) {
    set_up(0);
    uint64_t expected = 0;
    FOR_EACH_SEED(seed) {
        weir_task *task =
            weir_nats_publish(records(weir_range(0, 100), 0), nats, SINK(.window = 7));
        expect_success(run_virtual(seed, task, NULL, NULL));
        cr_expect_eq(stored_in("IN"), expected += 100);
    }
}

static int with_id(void *ctx, const void *number, void *out) {
    (void)ctx;
    *(weir_nats_record *)out = (weir_nats_record){0};
    return weir_nats_set_id(out, "row-%" PRId64, *(const int64_t *)number);
}

Test(sink, a_replay_with_ids_is_stored_once) {
    set_up(0);
    for (int64_t end = 50; end <= 100; end += 50) {
        weir_flow *rows = weir_map(weir_range(0, end), &weir_nats_record_type, with_id, NULL);
        expect_success(weir_run(weir_nats_publish(rows, nats, SINK()), NULL));
        cr_expect_eq(stored_in("IN"), (uint64_t)end);
    }
}

struct payloads {
    size_t size, taken;
};

static int next_payload(void *ctx, void *state, void *out) {
    static char zeros[2 << 20];
    struct payloads *payloads = ctx;
    payloads->taken++;
    *(weir_bytes *)out = (weir_bytes){zeros, payloads->size, NULL};
    (void)state;
    return 0;
}

static weir_flow *endless(struct payloads *payloads) {
    return weir_generate(&weir_bytes_type, NULL, NULL, next_payload, payloads);
}

Test(sink, takes_at_most_two_windows_while_nothing_is_confirmed) {
    set_up(1);
    kill(server.pid, SIGSTOP);
    waitpid(server.pid, NULL, WUNTRACED);
    struct payloads small = {.size = 1};
    weir_task *task = weir_nats_publish(endless(&small), nats, SINK(.window = 10));
    expect_failure(weir_run(weir_timeout(task, weir_millis(200)), NULL), WEIR_ETIMEDOUT,
                   "timed out");
    cr_expect(small.taken > 0 && small.taken <= 20, "%zu", small.taken);
    kill(server.pid, SIGCONT);
}

Test(sink, waits_at_a_full_stream_holding_few_bytes_and_then_says_so) {
    set_up(0);
    use_client((weir_nats_options){.patience = weir_millis(200)});
    weir_nats_stream_options full = {.name = "FULL", .subject = "full", .max_messages = 1};
    expect_success(weir_run(weir_nats_add_stream(nats, &full), NULL));
    struct payloads large = {.size = 1000000};
    weir_task *task =
        weir_nats_publish(endless(&large), nats, &(weir_nats_sink_options){.subject = "full"});
    expect_failure(weir_run(task, NULL), WEIR_ETIMEDOUT, "maximum messages exceeded");
    cr_expect_leq(large.taken, 10);
}

Test(sink, a_full_stream_keeps_its_oldest_records) {
    set_up(0);
    use_client((weir_nats_options){.patience = weir_millis(200)});
    weir_nats_stream_options full = {.name = "FULL", .subject = "full", .max_messages = 30};
    expect_success(weir_run(weir_nats_add_stream(nats, &full), NULL));
    weir_task *task = weir_nats_publish(records(weir_range(0, 200), 0), nats,
                                        &(weir_nats_sink_options){.subject = "full"});
    expect_failure(weir_run(task, NULL), WEIR_ETIMEDOUT, "maximum messages exceeded");
    jsStreamInfo *info = NULL;
    cr_assert_eq(js_GetStreamInfo(&info, js, "FULL", NULL, NULL), NATS_OK);
    cr_expect_eq(info->State.FirstSeq, 1);
    cr_expect_eq(info->State.Msgs, 30);
    jsStreamInfo_Destroy(info);
}

static int check_order(void *ctx, const void *message) {
    int64_t *done = ctx, number = number_in(message);
    return number / 5 == done[number % 5]++
               ? 0
               : weir_fail(-EILSEQ, "%" PRId64 " is out of order", number);
}

/* A full stream refuses some records and then, as room is made, takes later ones. */
Test(sink, keeps_the_order_of_a_key_though_records_are_refused_and_sent_again) {
    set_up(0);
    weir_nats_stream_options queue = {
        .name = "Q", .subject = "q", .max_messages = 30, .work_queue = true};
    expect_success(weir_run(weir_nats_add_stream(nats, &queue), NULL));
    int64_t done[5] = {0};
    weir_flow *stored =
        weir_nats_messages(nats, &(weir_nats_source_options){.stream = "Q", .consumer = "c"});
    stored =
        weir_rate_limit(weir_take(weir_tap(stored, check_order, done), 200), weir_millis(1), 1);
    weir_task *in = weir_nats_publish(records(weir_range(0, 200), 5), nats,
                                      &(weir_nats_sink_options){.subject = "q"});
    weir_task *out = weir_nats_ack_each(stored, nats);
    expect_success(weir_run(weir_join(WEIR_TASKS(in, out), &weir_void_type, NULL, NULL), NULL));
    cr_expect_eq(stored_in("Q"), 0);
}

Test(sink, names_a_missing_stream_and_a_record_that_is_too_large) {
    set_up(0);
    expect_failure(publish_one((weir_nats_record){.subject = weir_bytes_static("else.where")}),
                   -ENOENT, "no stream stores the subject else.where");
    struct payloads huge = {.size = 2 << 20}, large = {.size = 2000};
    expect_failure(weir_run(weir_nats_publish(endless(&huge), nats, SINK()), NULL), -EMSGSIZE,
                   "publishing 2097152 bytes to in.x");
    jsStreamConfig small = {.Name = "SMALL", .MaxMsgSize = 1000};
    cr_assert_eq(js_AddStream(NULL, js, &small, NULL, NULL), NATS_OK);
    weir_task *task =
        weir_nats_publish(endless(&large), nats, &(weir_nats_sink_options){.subject = "SMALL"});
    expect_failure(weir_run(task, NULL), -EMSGSIZE, "exceeds maximum");
}

Test(sink, refuses_text_that_would_not_stay_text) {
    set_up(0);
    const char *subjects[] = {"in.a b", "in.a\r\nPING", "in.\"", "in.\\", "in..a",
                              ".in",    "in.",          "in.*",  "in.>",  "$JS.API.INFO"};
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++) {
        expect_failure(publish_one((weir_nats_record){.subject = weir_bytes_static(subjects[i])}),
                       WEIR_EINVAL, "the subject of a record");
        weir_nats_sink_options sink = {.subject = subjects[i]};
        expect_failure(weir_run(weir_nats_publish(weir_none(&weir_bytes_type), nats, &sink), NULL),
                       WEIR_EINVAL, "weir_nats_publish: the subject");
    }
    expect_failure(
        publish_one((weir_nats_record){.id = weir_bytes_static("a\r\nNats-Rollup: all")}),
        WEIR_EINVAL, "the id of a record");
    expect_failure(publish_one((weir_nats_record){.id = {"a\0b", 3, NULL}}), WEIR_EINVAL, "the id");
    expect_failure(weir_nats_set_id(&(weir_nats_record){0}, "%256d", 1), WEIR_ELIMIT, "longer");
    cr_expect_eq(stored_in("IN"), 0);
    expect_success(publish_one((weir_nats_record){.subject = weir_bytes_static("in.größe"),
                                                  .key = weir_bytes_static("any \r\n thing")}));
}

Test(sink, adding_a_stream_again_succeeds_only_with_the_same_settings) {
    set_up(0);
    weir_nats_stream_options stream = {.name = "IN", .subject = "in.>"};
    expect_success(weir_run(weir_nats_add_stream(nats, &stream), NULL));
    stream.dedupe_window = weir_seconds(600);
    expect_failure(weir_run(weir_nats_add_stream(nats, &stream), NULL), -EEXIST, "stream IN");
}

/* The test vectors of FNV-1a. */
Test(sink, partitions_are_the_same_in_every_process_and_release) {
    weir_bytes empty = {0}, a = weir_bytes_static("a"), foobar = weir_bytes_static("foobar");
    cr_expect_eq(weir_nats_partition(&empty, UINT32_MAX), 0x811c9dc5);
    cr_expect_eq(weir_nats_partition(&a, UINT32_MAX), 0xe40c292c);
    cr_expect_eq(weir_nats_partition(&foobar, 251), 0xbf9cf968 % 251);
    cr_expect_eq(weir_nats_partition(&foobar, 0), 0);
}
