/* Stopping a stream of bytes in the middle of a piece; and a closed standard input. */
#include <signal.h>
#include <unistd.h>

#include "tests/support/support.h"

TestSuite(stop, .timeout = TEST_SECONDS, .fini = expect_nothing_left);

static int ring(void *bell, const void *item) {
    (void)item;
    weir_dfv_assign(bell, NULL);
    return 0;
}

/* Gives `text`, and is then stopped. */
static weir_flow *stopped_after(const char *text, weir_dfv *bell, bool across) {
    weir_bytes item = weir_bytes_static(text);
    weir_flow *source =
        weir_concat(&weir_bytes_type, WEIR_FLOWS(weir_seed(&weir_bytes_type, &item, 1),
                                                 weir_from_task(weir_never(&weir_bytes_type))));
    weir_flow *stopped = weir_stop_on(weir_tap(source, ring, bell), weir_dfv_deref(bell));
    return across ? weir_flow_on(weir_worker(0), stopped) : stopped;
}

static weir_flow *cut(int way, weir_flow *in) {
    return way == 0   ? weir_lines(weir_decode(in, "UTF-8"))
           : way == 1 ? weir_words(in)
           : way == 2 ? weir_split(in, "\n", 1, 9)
                      : weir_unframe(in, 1, WEIR_BIG_ENDIAN, 99);
}

Test(stop, a_piece_that_is_cut_short_is_dropped) {
    for (int i = 0; i < 8; i++) {
        weir_dfv *bell = weir_dfv_new(&weir_void_type);
        uint64_t count = 0;
        int result =
            weir_run(weir_count(cut(i / 2, stopped_after("\2a\n\x7z\xC3", bell, i % 2))), &count);
        cr_expect(result == 0 && count == 1, "case %d: %d pieces; %s", i, (int)count,
                  weir_error_message());
        weir_dfv_unref(bell);
    }
}

static weir_flow *stopped_text(void *bell, const void *item) {
    (void)item;
    return stopped_after("a\nhalf", bell, false);
}

static weir_flow *whole_text(void *ctx, const void *item) {
    weir_bytes text = weir_bytes_static("a\nlast");
    (void)ctx;
    (void)item;
    return weir_seed(&weir_bytes_type, &text, 1);
}

static weir_flow *joined(int way, weir_dfv *bell) {
    const weir_type *type = &weir_bytes_type;
    if (way == 0)
        return weir_flat_map(weir_range(0, 1), 1, type, stopped_text, bell);
    if (way == 1)
        return weir_concat(type, WEIR_FLOWS(weir_none(type), stopped_text(bell, NULL)));
    if (way == 2)
        return weir_merge(type, WEIR_FLOWS(stopped_text(bell, NULL), weir_none(type)));
    return weir_flow_retry(stopped_text(bell, NULL), &(weir_retry_options){.attempts = 2}, NULL);
}

Test(stop, a_piece_that_is_cut_short_in_an_inner_flow_is_dropped) {
    for (int way = 0; way < 4; way++) {
        weir_dfv *bell = weir_dfv_new(&weir_void_type);
        uint64_t count = 0;
        cr_expect(weir_run(weir_count(weir_lines(joined(way, bell))), &count) == 0 && count == 1,
                  "case %d: %d lines; %s", way, (int)count, weir_error_message());
        weir_dfv_unref(bell);
    }
}

Test(stop, stopping_a_list_of_texts_does_not_cut_the_last_of_them) {
    weir_dfv *bell = weir_dfv_new(&weir_void_type);
    uint64_t count = 0;
    weir_flow *text =
        weir_flat_map(stopped_after("x", bell, false), 1, &weir_bytes_type, whole_text, NULL);
    cr_expect(weir_run(weir_count(weir_lines(text)), &count) == 0 && count == 2);
    weir_dfv_unref(bell);
}

static int take_one(void *taken, void *next, void *out) {
    *(int64_t *)out = (*(int64_t *)next)++;
    ++*(uint64_t *)taken;
    return 0;
}

static weir_task *slowly(void *ctx, const void *item) {
    (void)ctx;
    return weir_seq(weir_sleep(weir_millis(2)), weir_value(&weir_i64_type, item));
}

static int same(void *ctx, const void *item, void *out) {
    (void)ctx;
    *(int64_t *)out = *(const int64_t *)item;
    return 0;
}

Test(stop, work_that_has_begun_before_it_is_finished) {
    const weir_type *type = &weir_i64_type;
    for (int way = 0; way < 16; way++) {
        weir_dfv *bell = weir_dfv_new(&weir_void_type);
        uint64_t taken = 0, count = 0;
        weir_flow *flow = weir_generate(type, type, NULL, take_one, &taken);
        flow = way & 1 ? weir_map_async(flow, 8, type, slowly, NULL)
                       : weir_map_parallel(flow, type, same, NULL);
        flow = way & 2 ? weir_map_async_unordered(weir_buffer(flow, 3), 50000, type, slowly, NULL)
                       : flow;
        flow = way & 4 ? weir_flow_on(weir_worker(0), flow) : flow;
        flow = weir_tap(way & 8 ? weir_named(flow, "work") : flow, ring, bell);
        cr_expect_eq(weir_run(weir_count(weir_stop_on(flow, weir_dfv_deref(bell))), &count), 0);
        cr_expect_eq(count, taken, "case %d: %d of %d", way, (int)count, (int)taken);
        weir_dfv_unref(bell);
    }
}

Test(stop, a_closed_standard_input_is_not_taken_for_a_descriptor_of_weirs) {
    close(STDIN_FILENO);
    weir_task *tasks[] = {weir_os_signal(SIGUSR1), weir_drain(weir_read_file("/dev/zero")),
                          weir_drain(weir_read_fd(STDIN_FILENO))};
    expect_failure(weir_run(weir_any(&weir_void_type, tasks, 3), NULL), -EBADF, "standard input");
}
