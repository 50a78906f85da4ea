#include "lib/poller.h"

#include <fcntl.h>
#include <unistd.h>
#include <uv.h>

#include "lib/alloc.h"
#include "lib/loop.h"

enum {
    MILLISECOND = 1000000
};

struct weir__poller {
    uv_loop_t uv;
    uv_async_t interrupt;
    uv_timer_t limit;
};

struct weir__watch {
    uv_poll_t poll;
    weir_node *node;
    int fd;
    bool waiting;
};

static void on_interrupt(uv_async_t *interrupt) {
    (void)interrupt;
}

/* libuv may run a timer before it blocks, and would then block with no limit. */
static void on_limit(uv_timer_t *limit) {
    uv_stop(limit->loop);
}

static int open_poller(weir_loop *loop) {
    struct weir__poller *poller = weir__new(sizeof *poller);
    if (!poller)
        return WEIR_ENOMEM;
    int code = uv_loop_init(&poller->uv);
    if (code == 0 && (code = uv_async_init(&poller->uv, &poller->interrupt, on_interrupt)) < 0)
        uv_loop_close(&poller->uv);
    if (code < 0) {
        weir__free(poller, sizeof *poller);
        return code;
    }
    uv_timer_init(&poller->uv, &poller->limit);
    store_release(&loop->poller, poller);
    return 0;
}

void weir__poller_close(weir_loop *loop) {
    struct weir__poller *poller = loop->poller;
    if (!poller)
        return;
    uv_close((uv_handle_t *)&poller->interrupt, NULL);
    uv_close((uv_handle_t *)&poller->limit, NULL);
    uv_run(&poller->uv, UV_RUN_DEFAULT);
    uv_loop_close(&poller->uv);
    weir__free(poller, sizeof *poller);
    loop->poller = NULL;
}

/* libuv counts whole milliseconds and may be one early; the loop rechecks its own deadlines. */
void weir__poller_wait(weir_loop *loop, weir_duration limit) {
    struct weir__poller *poller = loop->poller;
    if (limit && limit != WEIR_FOREVER) {
        uv_update_time(&poller->uv);
        uv_timer_start(&poller->limit, on_limit, (limit - 1) / MILLISECOND + 1, 0);
    }
    uv_run(&poller->uv, limit ? UV_RUN_ONCE : UV_RUN_NOWAIT);
    uv_timer_stop(&poller->limit);
}

void weir__poller_interrupt(weir_loop *loop) {
    uv_async_send(&load_acquire(&loop->poller)->interrupt);
}

/* uv_poll_init makes the file non-blocking for all who share it, so that is undone at once. */
static int attach(weir__watch *watch) {
    static weir__lock lock; /* or another loop might take the passing flag for the file's own */
    take_lock(&lock);
    int flags = fcntl(watch->fd, F_GETFL);
    int code = uv_poll_init(&watch->node->loop->poller->uv, &watch->poll, watch->fd);
    if (code == 0 && !(flags & O_NONBLOCK))
        fcntl(watch->fd, F_SETFL, flags);
    drop_lock(&lock);
    return code;
}

int weir__watch_open(weir_node *node, int fd, weir__watch **watch) {
    int code = node->loop->poller ? 0 : open_poller(node->loop);
    if (code < 0)
        return code;
    weir__watch *made = weir__new(sizeof *made);
    if (!made)
        return WEIR_ENOMEM;
    made->node = node;
    made->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    code = made->fd < 0 ? -errno : attach(made);
    if (code == 0) {
        *watch = made;
        return 0;
    }
    if (made->fd >= 0)
        close(made->fd);
    weir__free(made, sizeof *made);
    return code;
}

static void stop(weir__watch *watch) {
    if (!watch->waiting)
        return;
    watch->waiting = false;
    watch->node->loop->watches--;
    uv_poll_stop(&watch->poll);
}

/* After an error too the node reads, and so learns the real cause. */
static void on_ready(uv_poll_t *poll, int status, int events) {
    weir__watch *watch = (weir__watch *)poll;
    (void)status;
    (void)events;
    stop(watch);
    schedule(watch->node);
}

void weir__watch_readable(weir__watch *watch) {
    if (watch->waiting)
        return;
    watch->waiting = true;
    watch->node->loop->watches++;
    uv_poll_start(&watch->poll, UV_READABLE, on_ready);
}

bool weir__watch_is_waiting(const weir__watch *watch) {
    return watch && watch->waiting;
}

static void on_closed(uv_handle_t *poll) {
    weir__free(poll, sizeof(weir__watch));
}

void weir__watch_close(weir__watch *watch) {
    if (!watch)
        return;
    stop(watch);
    uv_close((uv_handle_t *)&watch->poll, on_closed);
    close(watch->fd);
}
