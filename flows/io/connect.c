/* The tasks that wait once for a descriptor: weir_fd_ready, and weir_connect. */
#include <poll.h>
#include <sys/socket.h>

#include <weir/io.h>

#include "flows/io/socket.h"
#include "lib/descriptor.h"
#include "lib/node.h"
#include "lib/poller.h"

/* A Unix listener whose queue is full says so at once, and cannot be waited for. */
enum {
    RETRY_AFTER = 10 * WEIR_MILLISECOND
};

struct ready_task {
    weir_desc desc;
    int fd, events;
};

struct waiter {
    weir_node node;
    struct watch watch;
    weir_timer timer;
    weir_socket *socket;
};

static void waiter_destroy(weir_node *node) {
    struct waiter *waiter = (struct waiter *)node;
    weir__watch_close(&waiter->watch);
    weir_timer_stop(&waiter->timer);
    weir_socket_unref(waiter->socket);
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

static void end_connect(struct waiter *waiter, int code) {
    weir_node *node = &waiter->node;
    if (code == 0) {
        weir__watch_close(&waiter->watch);
        *(weir_socket **)weir_out(node) = weir_socket_ref(waiter->socket);
    }
    weir_end(node, code == 0 ? NULL
                             : weir__error(code, "connect to %s: %s",
                                           weir_address_format(node->desc->value).text,
                                           weir_strerror(code)));
}

static void try_to_connect(struct waiter *waiter) {
    weir_node *node = &waiter->node;
    const weir_address *address = node->desc->value;
    int fd = waiter->socket->fd;
    int code = connect(fd, (const struct sockaddr *)address->storage, (socklen_t)address->size) < 0
                   ? -errno
                   : 0;
    if (code == -EAGAIN)
        weir_timer_start(&waiter->timer, node, weir_deadline(node, RETRY_AFTER));
    else if (code != -EINPROGRESS ||
             (code = weir__watch(&waiter->watch, node, fd, WATCH_WRITE)) < 0)
        end_connect(waiter, code);
}

static void connect_start(weir_node *node) {
    struct waiter *waiter = (struct waiter *)node;
    const weir_address *address = node->desc->value;
    int fd = above_stdio(
        socket(weir_address_family(address), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (fd < 0)
        end_connect(waiter, -errno);
    else if (!(waiter->socket = weir__socket_new(fd, address)))
        end_connect(waiter, WEIR_ENOMEM);
    else
        try_to_connect(waiter);
}

static void connect_step(weir_node *node) {
    struct waiter *waiter = (struct waiter *)node;
    int error = 0;
    if (node->cancelled)
        weir_end(node, CANCELLED);
    else if (!waiter->watch.polled)
        try_to_connect(waiter);
    else if (getsockopt(waiter->socket->fd, SOL_SOCKET, SO_ERROR, &error,
                        &(socklen_t){sizeof error}) < 0)
        end_connect(waiter, -errno);
    else
        end_connect(waiter, -error);
}

static const weir_kind connect_kind = {.size = sizeof(struct waiter),
                                       .start = connect_start,
                                       .step = connect_step,
                                       .cancel = weir_schedule,
                                       .destroy = waiter_destroy};

weir_task *weir_connect(const weir_address *address) {
    weir_desc draft = {DRAFT(connect_kind, "weir_connect", &weir_socket_type),
                       KEEPING(&weir_address_type, address)};
    weir_need(&draft, address && address->size && address->size <= sizeof address->storage,
              "an address");
    return weir_task_new(&draft, sizeof draft);
}
