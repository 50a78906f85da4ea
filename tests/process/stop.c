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

Test(stop, a_closed_standard_input_is_not_taken_for_a_descriptor_of_weirs) {
    close(STDIN_FILENO);
    weir_task *tasks[] = {weir_os_signal(SIGUSR1), weir_drain(weir_read_file("/dev/zero")),
                          weir_drain(weir_read_fd(STDIN_FILENO))};
    expect_failure(weir_run(weir_any(&weir_void_type, tasks, 3), NULL), -EBADF, "standard input");
}
