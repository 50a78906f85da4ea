/* weir_read_file and weir_read_fd, on each kind of thing that can be read. */
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/support.h"

enum {
    MOST_PER_ITEM = 128 << 10,
    BIG = 5 * MOST_PER_ITEM + 77,
};

static char path[4096];

static void remove_file(void) {
    unlink(path);
    expect_nothing_left();
}

TestSuite(reading, .timeout = TEST_SECONDS, .fini = remove_file);

/* Its period is prime, so a buffer that is lost, repeated or overwritten shows. */
static char byte_at(size_t offset) {
    return (char)(offset % 251);
}

static void write_pattern(int fd, size_t size) {
    char block[5000];
    for (size_t done = 0; done < size;) {
        size_t count = size - done < sizeof block ? size - done : sizeof block;
        for (size_t i = 0; i < count; i++)
            block[i] = byte_at(done + i);
        ssize_t written = write(fd, block, count);
        if (written < 0)
            abort();
        done += (size_t)written;
    }
}

/* Sets `path`. @return The file, at its start; or -1. */
static int file_in(const char *directory, size_t size) {
    snprintf(path, sizeof path, "%s/weir-read-XXXXXX", directory);
    int fd = mkstemp(path);
    if (fd >= 0) {
        write_pattern(fd, size);
        lseek(fd, 0, SEEK_SET);
    }
    return fd;
}

static int new_file(size_t size) {
    int fd = file_in(".", size);
    cr_assert_geq(fd, 0);
    return fd;
}

static void new_fifo(void) {
    close(new_file(0));
    unlink(path);
    cr_assert_eq(mkfifo(path, 0600), 0);
}

static int check_pattern(void *ctx, const void *item, void *acc) {
    const weir_bytes *bytes = item;
    uint64_t *offset = acc;
    (void)ctx;
    if (bytes->size == 0 || bytes->size > MOST_PER_ITEM)
        return weir_fail(-EIO, "an item has %zu bytes", bytes->size);
    for (size_t i = 0; i < bytes->size; i++)
        if (bytes->data[i] != byte_at((*offset)++))
            return weir_fail(-EIO, "byte %zu is wrong", (size_t)*offset - 1);
    return 0;
}

static void expect_pattern(weir_flow *flow, uint64_t from, uint64_t to) {
    uint64_t end = 0;
    weir_task *check = weir_reduce(weir_checked(flow), &weir_u64_type, &from, check_pattern, NULL);
    cr_assert_eq(weir_run(check, &end), 0, "%s", weir_error_message());
    cr_expect_eq(end, to);
}

static int drain(weir_flow *flow) {
    return weir_run(weir_count(weir_checked(flow)), NULL);
}

static void *write_and_close(void *fd) {
    write_pattern((int)(intptr_t)fd, BIG);
    close((int)(intptr_t)fd);
    return NULL;
}

static int fail_if_nonblocking(void *fd, const void *item) {
    (void)item;
    return fcntl(*(int *)fd, F_GETFL) & O_NONBLOCK ? weir_fail(-EIO, "O_NONBLOCK is on") : 0;
}

/* More than the kernel buffers, so that the reader has to wait. */
static void expect_stream(int from, int to) {
    pthread_t writer;
    int flags = fcntl(from, F_GETFL);
    weir_flow *flow = weir_read_fd(from);
    cr_assert_eq(pthread_create(&writer, NULL, write_and_close, (void *)(intptr_t)to), 0);
    expect_pattern(flags & O_NONBLOCK ? flow : weir_tap(flow, fail_if_nonblocking, &from), 0, BIG);
    pthread_join(writer, NULL);
    cr_expect_eq(fcntl(from, F_GETFL), flags);
}

/* @return The terminal; `keyboard` is its other end. */
static int open_terminal(int *keyboard) {
    *keyboard = posix_openpt(O_RDWR | O_NOCTTY);
    if (*keyboard < 0 || grantpt(*keyboard) < 0 || unlockpt(*keyboard) < 0)
        cr_skip_test("there are no pseudo-terminals");
    int terminal = open(ptsname(*keyboard), O_RDWR | O_NOCTTY);
    cr_assert_geq(terminal, 0);
    return terminal;
}

static size_t open_descriptors(void) {
    DIR *directory = opendir("/proc/self/fd");
    size_t count = 0;
    cr_assert(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

Test(reading, files_of_sizes_around_a_buffer_arrive_whole) {
    const size_t sizes[] = {0, 1, MOST_PER_ITEM - 1, MOST_PER_ITEM, MOST_PER_ITEM + 1, BIG};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        close(new_file(sizes[i]));
        expect_pattern(weir_read_file(path), 0, sizes[i]);
        unlink(path);
    }
}

Test(reading, each_run_opens_the_file_anew) {
    close(new_file(100));
    weir_flow *flow = weir_read_file(path);
    expect_pattern(weir_ref(flow), 0, 100);
    unlink(path);
    expect_failure(drain(flow), -ENOENT, path);
}

Test(reading, a_file_on_tmpfs_arrives_whole) {
    if (file_in("/dev/shm", BIG) < 0)
        cr_skip_test("/dev/shm cannot be written");
    expect_pattern(weir_read_file(path), 0, BIG);
}

static void evict(int fd, off_t from) {
    cr_assert_eq(fdatasync(fd), 0);
    cr_assert_eq(posix_fadvise(fd, from, 0, POSIX_FADV_DONTNEED), 0);
}

Test(reading, a_file_evicted_from_the_page_cache_arrives_whole) {
    int fd = new_file(BIG);
    evict(fd, MOST_PER_ITEM + 8192);
    expect_pattern(weir_read_file(path), 0, BIG);
    evict(fd, 0);
    expect_pattern(weir_read_file(path), 0, BIG);
}

Test(reading, a_read_from_disk_can_be_cancelled) {
    int fd = new_file(BIG);
    for (uint64_t micros = 0; micros < 400; micros += 40) {
        uint64_t end = 0;
        evict(fd, 0);
        weir_task *check = weir_reduce(weir_checked(weir_read_file(path)), &weir_u64_type, NULL,
                                       check_pattern, NULL);
        int result = weir_run(weir_timeout(check, weir_micros(micros)), &end);
        cr_expect(result == WEIR_ETIMEDOUT || end == BIG, "%s", weir_error_message());
    }
}

Test(reading, a_file_whose_size_is_not_known_is_read_to_its_end) {
    uint64_t lines = 0;
    cr_assert_eq(weir_run(weir_count(weir_lines(weir_read_file("/proc/self/status"))), &lines), 0);
    cr_expect_gt(lines, 5);
}

Test(reading, kept_buffers_are_not_overwritten) {
    enum {
        SIZE = 40 * MOST_PER_ITEM
    };
    weir_vec kept;
    close(new_file(SIZE));
    cr_assert_eq(weir_run(weir_collect(weir_read_file(path)), &kept), 0);
    expect_pattern(weir_array(&weir_bytes_type, kept.items, kept.count), 0, SIZE);
    weir_vec_drop(&kept);
}

Test(reading, buffers_cross_a_boundary_intact) {
    close(new_file(4 * BIG));
    expect_pattern(weir_flow_on(weir_worker(0), weir_read_file(path)), 0, 4 * BIG);
}

Test(reading, a_descriptor_is_read_from_its_position_and_left_open) {
    int fd = new_file(BIG);
    lseek(fd, 1000, SEEK_SET);
    expect_pattern(weir_read_fd(fd), 1000, BIG);
    cr_expect_eq(lseek(fd, 0, SEEK_CUR), BIG);
}

Test(reading, nothing_is_read_before_it_is_wanted) {
    int fd = new_file(BIG);
    cr_assert_eq(weir_run(weir_first(weir_read_fd(fd)), NULL), 0);
    cr_expect_leq(lseek(fd, 0, SEEK_CUR), MOST_PER_ITEM);
}

Test(reading, the_file_is_closed_however_the_run_ends) {
    close(new_file(BIG));
    cr_assert_eq(drain(weir_read_file(path)), 0); /* the loop may open some of its own */
    size_t before = open_descriptors();
    cr_expect_eq(drain(weir_read_file(path)), 0);
    cr_expect_eq(drain(weir_take(weir_read_file(path), 1)), 0);
    cr_expect_eq(drain(weir_lines_bounded(weir_read_file(path), 1)), WEIR_ELIMIT);
    cr_expect_eq(drain(weir_read_file(".")), -EISDIR);
    cr_expect_eq(open_descriptors(), before);
}

Test(reading, a_pipe_arrives_whole_and_stays_blocking) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    expect_stream(ends[0], ends[1]);
}

Test(reading, a_nonblocking_pipe_arrives_whole_and_stays_so) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    expect_stream(ends[0], ends[1]);
}

Test(reading, a_socket_arrives_whole_and_stays_blocking) {
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    expect_stream(ends[0], ends[1]);
}

static int write_fifo(weir_job *job, void *ctx, void *out) {
    (void)job;
    (void)ctx;
    (void)out;
    write_and_close((void *)(intptr_t)open(path, O_WRONLY));
    return 0;
}

Test(reading, a_fifo_waits_for_its_first_writer) {
    new_fifo();
    cr_assert_eq(weir_start(weir_worker(0), weir_via(weir_blk(), &weir_void_type, write_fifo, NULL),
                            NULL, NULL, NULL),
                 0);
    expect_pattern(weir_read_file(path), 0, BIG);
}

Test(reading, a_terminal_gives_its_lines_until_end_of_file_is_typed) {
    int keyboard, terminal = open_terminal(&keyboard), flags = fcntl(terminal, F_GETFL);
    weir_vec lines;
    cr_assert_eq(write(keyboard, "one\ntwo\n\4", 9), 9);
    weir_flow *typed = weir_tap(weir_read_fd(terminal), fail_if_nonblocking, &terminal);
    cr_assert_eq(weir_run(weir_collect(weir_lines(typed)), &lines), 0, "%s", weir_error_message());
    cr_assert_eq(lines.count, 2);
    cr_expect(weir_bytes_contains((const weir_bytes *)lines.items + 1, "two", 3));
    cr_expect_eq(fcntl(terminal, F_GETFL), flags);
    weir_vec_drop(&lines);
}

Test(reading, a_line_arrives_while_the_pipe_stays_open) {
    int ends[2];
    weir_bytes line;
    cr_assert_eq(pipe(ends), 0);
    cr_assert_eq(write(ends[1], "ready\nand ha", 12), 12);
    cr_assert_eq(weir_run(weir_first(weir_lines(weir_read_fd(ends[0]))), &line), 0);
    cr_expect_eq(line.size, 5);
    weir_bytes_drop(&line);
}

/* A thread that was blocked in a read would keep this from returning, or eat later input. */
static void expect_idle_read_to_lose(weir_flow *flow) {
    weir_task *read = weir_count(weir_checked(flow));
    cr_expect_eq(weir_run(weir_timeout(read, weir_millis(5)), NULL), WEIR_ETIMEDOUT, "%s",
                 weir_error_message());
    cr_expect_eq(weir_shutdown(), 0);
}

static void expect_no_trace_of_idle_read(int from, int to) {
    char later[2];
    int flags = fcntl(from, F_GETFL);
    expect_idle_read_to_lose(weir_read_fd(from));
    expect_idle_read_to_lose(weir_lines(weir_flow_on(weir_worker(0), weir_read_fd(from))));
    cr_expect_eq(fcntl(from, F_GETFL), flags);
    cr_assert_eq(write(to, "x\n", 2), 2);
    cr_expect_eq(read(from, later, 2), 2);
}

Test(reading, an_idle_pipe_or_socket_loses_a_race_at_once) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    expect_no_trace_of_idle_read(ends[0], ends[1]);
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    expect_no_trace_of_idle_read(ends[0], ends[1]);
}

Test(reading, an_idle_terminal_loses_a_race_at_once) {
    int keyboard, terminal = open_terminal(&keyboard);
    expect_no_trace_of_idle_read(terminal, keyboard);
}

Test(reading, a_fifo_with_no_writer_loses_a_race_at_once) {
    new_fifo();
    expect_idle_read_to_lose(weir_read_file(path));
}

Test(reading, two_readers_can_wait_on_one_descriptor) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    expect_idle_read_to_lose(
        weir_merge(&weir_bytes_type, WEIR_FLOWS(weir_read_fd(ends[0]), weir_read_fd(ends[0]))));
}

Test(reading, an_endless_device_can_be_timed_out) {
    expect_idle_read_to_lose(weir_read_file("/dev/zero"));
}

Test(reading, dev_null_is_empty) {
    expect_pattern(weir_read_file("/dev/null"), 0, 0);
    expect_pattern(weir_read_fd(open("/dev/null", O_RDONLY)), 0, 0);
}

Test(reading, a_missing_file_or_a_directory_fails_with_its_name) {
    expect_failure(drain(weir_read_file("no/such.log")), -ENOENT, "open no/such.log: No such file");
    expect_failure(drain(weir_read_file("/dev")), -EISDIR, "/dev: Is a directory");
}

Test(reading, a_descriptor_that_cannot_be_read_fails) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    expect_failure(drain(weir_read_fd(ends[1])), -EBADF, "descriptor");
    expect_failure(drain(weir_read_fd(1 << 20)), -EBADF, "descriptor 1048576");
    expect_failure(drain(weir_read_fd(-1)), WEIR_EINVAL, "weir_read_fd");
    expect_failure(drain(weir_read_file(NULL)), WEIR_EINVAL, "weir_read_file");
}

Test(reading, a_bad_line_is_reported_with_the_name_of_its_file) {
    close(new_file(1000));
    expect_failure(drain(weir_lines_bounded(weir_read_file(path), 100)), WEIR_ELIMIT, path);
    cr_expect(strstr(weir_error_message(), "line 2"), "%s", weir_error_message());
}
