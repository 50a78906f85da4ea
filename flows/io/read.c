/*
 * A descriptor as a flow of buffers. It reads only inside a request, and never blocks there:
 *
 * - A file on disk is read with RWF_NOWAIT, which gives only what the page cache has. Anything else
 *   is read by a job on `blk`, which is soon over, so a cancel may wait for it.
 * - A pipe, socket or terminal is read when `poll` says so, and is otherwise watched. No thread ever
 *   blocks on one, and its O_NONBLOCK, which other processes may share, is left as it is.
 *
 * Short reads fill one buffer side by side, and a buffer is used again once no slice of it is left.
 */
#include "flows/io/read.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <weir/executor.h>
#include <weir/io.h>

#include "lib/poller.h"
#include "rs/flow.h"

enum {
    BUFFER_SIZE = 128 << 10,
    LEAST_READ = 4096, /* also the longest line of a terminal */
    KEPT_BUFFERS = 32,
    READS_PER_PULL = 8,
};

/* The description's value is the path, or a name for the descriptor. */
struct read_flow {
    weir_desc desc;
    int fd; /* -1: open the path */
};

struct file {
    weir_node node;
    int fd;
    bool is_stream, at_end;
    weir__watch *watch;
    weir_waiter job;
    weir_handle *buffers[KEPT_BUFFERS];
    size_t current, used; /* which buffer is being filled, and how much of it has been given */
    size_t unsent;        /* bytes after those that have been read */
};

static int fail_to(const struct file *file, const char *verb, int code) {
    return weir_fail(code, "%s %s: %s", verb, (const char *)file->node.desc->value,
                     weir_strerror(code));
}

static int find_room(struct file *file) {
    if (file->buffers[file->current] && BUFFER_SIZE - file->used >= LEAST_READ)
        return 0;
    size_t index = 0;
    while (index < KEPT_BUFFERS && file->buffers[index] && !handle_is_unique(file->buffers[index]))
        index++;
    if (index == KEPT_BUFFERS) {
        index = file->current;
        weir_handle_unref(file->buffers[index]);
        file->buffers[index] = NULL;
    }
    if (!file->buffers[index] && !(file->buffers[index] = weir_handle_new(BUFFER_SIZE, NULL)))
        return WEIR_ENOMEM;
    file->current = index;
    file->used = 0;
    return 0;
}

/* 0 with `unsent` or `at_end` set, or a bare code. */
static int read_some(struct file *file, int flags) {
    struct iovec room = {file->buffers[file->current]->data + file->used, BUFFER_SIZE - file->used};
    ssize_t count;
    do
        count = flags ? preadv2(file->fd, &room, 1, -1, flags) : readv(file->fd, &room, 1);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        return -errno;
    file->unsent = (size_t)count;
    file->at_end = count == 0;
    return 0;
}

static int read_blocking(weir_job *job, void *file, void *out) {
    (void)job;
    (void)out;
    int code = read_some(file, 0);
    return code < 0 ? fail_to(file, "read", code) : 0;
}

static void on_job_end(weir_waiter *job) {
    if (job->error)
        weir_node_fail(job->link.owner, job->error);
}

static int read_disk(struct file *file) {
    int code = read_some(file, RWF_NOWAIT);
    if (code == 0 && file->at_end)
        code = read_some(file, 0); /* Linux 5.9 and 5.10 may give 0 for EAGAIN */
    if (code != -EAGAIN && code != -EOPNOTSUPP && code != -ENOSYS)
        return code;
    file->job.on_end = on_job_end;
    if (weir_begin_made(&file->node, &file->job,
                        weir_via(weir_blk(), &weir_void_type, read_blocking, file), &weir_void_type,
                        file))
        on_job_end(&file->job);
    return 0;
}

/* A FIFO that has had no writer yet reads as ended, but does not poll as ready. */
static int read_stream(struct file *file) {
    int code = -EAGAIN;
    if (poll(&(struct pollfd){.fd = file->fd, .events = POLLIN}, 1, 0) > 0) {
        code = read_some(file, RWF_NOWAIT); /* another reader may have been quicker */
        if (code == -EOPNOTSUPP || code == -ENOSYS)
            code = read_some(file, 0);
    }
    if (code != -EAGAIN)
        return code;
    if (!file->watch && (code = weir__watch_open(&file->node, file->fd, &file->watch)) < 0)
        return code == -EPERM ? read_some(file, 0) : code; /* a device that is always ready */
    weir__watch_readable(file->watch);
    return 0;
}

static void read_start(weir_node *node) {
    struct file *file = (struct file *)node;
    struct stat status;
    file->fd = DESC_OF(node, struct read_flow)->fd;
    if (file->fd < 0)
        file->fd = open(node->desc->value, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (file->fd < 0 || fstat(file->fd, &status) < 0) {
        weir_try(node, fail_to(file, "open", -errno));
        return;
    }
    file->is_stream = !S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode);
    if (S_ISDIR(status.st_mode))
        weir_try(node, fail_to(file, "read", -EISDIR));
    else if ((fcntl(file->fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
        weir_try(node, fail_to(file, "read", -EBADF));
}

static weir_state read_state(const weir_node *node) {
    const struct file *file = (const struct file *)node;
    if (node->children) /* the job owns the other fields */
        return WEIR_WAIT;
    if (file->unsent)
        return WEIR_MORE;
    if (file->at_end)
        return WEIR_DONE;
    return node->failure || (weir__watch_is_waiting(file->watch) && !node->cancelled) ? WEIR_WAIT
                                                                                      : WEIR_MORE;
}

static void send_unsent(struct file *file) {
    weir_handle *buffer = file->buffers[file->current];
    weir_bytes bytes = {buffer->data + file->used, file->unsent, buffer};
    file->used += file->unsent;
    file->unsent = 0;
    weir_deliver(&file->node, &bytes, 1);
}

static void read_more(struct file *file) {
    int code = file->node.cancelled ? weir_throw(CANCELLED) : find_room(file);
    if (code == 0 && (code = file->is_stream ? read_stream(file) : read_disk(file)) < 0)
        fail_to(file, "read", code);
    weir_try(&file->node, code);
}

static weir_state read_pull(weir_node *node) {
    struct file *file = (struct file *)node;
    for (int i = 0; i < READS_PER_PULL && node->demand && read_state(node) == WEIR_MORE; i++) {
        if (!file->unsent)
            read_more(file);
        if (!node->children && file->unsent)
            send_unsent(file);
    }
    return read_state(node);
}

static void read_close(weir_node *node) {
    weir__watch_close(((struct file *)node)->watch);
}

static void read_destroy(weir_node *node) {
    struct file *file = (struct file *)node;
    if (file->fd >= 0 && DESC_OF(node, struct read_flow)->fd < 0)
        close(file->fd);
    for (size_t i = 0; i < KEPT_BUFFERS; i++)
        weir_handle_unref(file->buffers[i]);
}

static const weir_kind read_kind = {.size = sizeof(struct file),
                                    .start = read_start,
                                    .cancel = weir_schedule,
                                    .destroy = read_destroy,
                                    .pull = read_pull,
                                    .state = read_state,
                                    .close = read_close};

static weir_flow *read_new(const char *name, const char *label, int fd, const char *missing) {
    static const weir_type char_type = WEIR_PLAIN(char);
    struct read_flow draft = {{DRAFT(read_kind, name, &weir_bytes_type), .value_type = &char_type,
                               .value = label, .value_count = label ? strlen(label) + 1 : 0,
                               .traits = WEIR_PURE | WEIR_BULKY},
                              fd};
    weir_need(&draft.desc, label, missing);
    return weir_flow_new(&draft.desc, sizeof draft);
}

weir_flow *weir_read_file(const char *path) {
    return read_new("weir_read_file", path, -1, "a path");
}

weir_flow *weir_read_fd(int fd) {
    char label[32] = "standard input";
    if (fd != STDIN_FILENO)
        (void)snprintf(label, sizeof label, "descriptor %d", fd);
    return read_new("weir_read_fd", fd < 0 ? NULL : label, fd, "a descriptor that is not negative");
}

const char *weir__file_behind(const weir_desc *flow) {
    while (flow->input_count == 1)
        flow = desc_input(flow, 0);
    return flow->kind == &read_kind ? flow->value : NULL;
}
