/* weir_fd_ready: a task that waits once for a descriptor. */
#include <poll.h>

#include <weir/io.h>

#include "lib/node.h"
#include "lib/poller.h"

struct ready_task {
    weir_desc desc;
    int fd, events;
};

struct waiter {
    weir_node node;
    struct watch watch;
};

static void waiter_destroy(weir_node *node) {
    weir__watch_close(&((struct waiter *)node)->watch);
}

static bool is_ready_now(const struct ready_task *task) {
    struct pollfd query = {.fd = task->fd,
                           .events = (short)((task->events & WEIR_READABLE ? POLLIN : 0) |
                                             (task->events & WEIR_WRITABLE ? POLLOUT : 0))};
    return poll(&query, 1, 0) > 0 && !(query.revents & POLLNVAL);
}

/* A file that cannot be polled is always ready. One that stays ready must not hide a cancel. */
static void ready_start(weir_node *node) {
    const struct ready_task *task = DESC_OF(node, struct ready_task);
    if (!link_is_cancelled(node->parent) && is_ready_now(task)) {
        weir_end(node, NULL);
        return;
    }
    int code = weir__watch(&((struct waiter *)node)->watch, node, task->fd, task->events);
    if (code < 0)
        weir_end(node, code == -EPERM ? NULL
                                      : weir__error(code, "wait for descriptor %d: %s", task->fd,
                                                    weir_strerror(code)));
}

static void ready_step(weir_node *node) {
    weir_end(node, watch_is_waiting(&((struct waiter *)node)->watch) ? CANCELLED : NULL);
}

static const weir_kind ready_kind = {.size = sizeof(struct waiter),
                                     .start = ready_start,
                                     .step = ready_step,
                                     .cancel = weir_schedule,
                                     .destroy = waiter_destroy};

weir_task *weir_fd_ready(int fd, unsigned events) {
    struct ready_task draft = {
        {DRAFT(ready_kind, "weir_fd_ready", &weir_void_type)}, fd, (int)events};
    weir_need(&draft.desc, fd >= 0, "a descriptor that is not negative");
    weir_need(&draft.desc, events && events <= (WEIR_READABLE | WEIR_WRITABLE),
              "WEIR_READABLE, WEIR_WRITABLE or both");
    return weir_task_new(&draft.desc, sizeof draft);
}
