#include "tests/support/support.h"

SUITE(progress);

struct log {
    weir_progress_report reports[8];
    size_t count;
};

static void note(void *ctx, const weir_progress_report *report) {
    struct log *log = ctx;
    cr_assert_lt(log->count, 8);
    log->reports[log->count++] = *report;
}

static weir_flow *text_after(uint64_t millis, const char *text) {
    weir_bytes bytes = weir_bytes_static(text);
    return weir_from_task(
        weir_seq(weir_sleep(weir_millis(millis)), weir_value(&weir_bytes_type, &bytes)));
}

Test(progress, reports_each_period_even_when_nothing_comes_and_at_the_end) {
    FOR_EACH_SEED(seed) {
        struct log log = {0};
        weir_flow *text =
            weir_concat(&weir_bytes_type, WEIR_FLOWS(text_after(100, "abc"), text_after(100, "de"),
                                                     text_after(2300, "fghij")));
        uint64_t count;
        cr_assert_eq(
            run_virtual(seed,
                        weir_count(weir_checked(weir_progress(text, weir_seconds(1), note, &log))),
                        &count, NULL),
            0);
        const weir_progress_report *r = log.reports;
        cr_assert(count == 3 && log.count == 3);
        cr_expect(r[0].items == 2 && r[0].bytes == 5 && r[0].bytes_per_second == 5 &&
                  !r[0].is_last);
        cr_expect(r[1].items == 2 && r[1].items_per_second == 0 && r[1].elapsed == weir_seconds(2));
        cr_expect(r[2].items == 3 && r[2].bytes == 10 && r[2].bytes_per_second == 4 &&
                  r[2].is_last);
    }
}

Test(progress, other_items_count_their_own_size_and_an_abandoned_flow_reports_too) {
    struct log log = {0};
    weir_flow *numbers = weir_progress(weir_range(0, 100), weir_seconds(1), note, &log);
    cr_assert_eq(run_virtual(0, weir_drain(weir_take(numbers, 7)), NULL, NULL), 0);
    cr_expect(log.count == 1 && log.reports[0].items == 7 && log.reports[0].bytes == 56);
    expect_failure(weir_run(weir_drain(weir_progress(weir_range(0, 1), 0, note, NULL)), NULL),
                   WEIR_EINVAL, "a period");
}
