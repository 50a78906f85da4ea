#include "lib/poller.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <uv.h>

#include <weir/table.h>

#include "lib/alloc.h"
#include "lib/loop.h"

enum {
    LIBUV_DESCRIPTORS = 6
};

struct weir__poller {
    uv_loop_t uv;
    uv_async_t interrupt;
    uv_timer_t limit;
    weir_table polled; /* from descriptor to struct polled */
    bool restarted;    /* a handle is out of the kernel's set until libuv next runs */
};

/*
 * libuv allows a descriptor one handle, so its watches share that. Making one takes several system
 * calls, so after the last watch it is only stopped, and serves whatever file has that number next.
 */
struct polled {
    uv_poll_t poll;
    weir_loop *loop;
    weir_list waiting;
    size_t watches;
    int64_t fd;
    int events; /* that the handle has been started for */
};

_Static_assert((int)WATCH_READ == UV_READABLE && (int)WATCH_WRITE == UV_WRITABLE, "the same bits");

static void on_interrupt(uv_async_t *interrupt) {
    (void)interrupt;
}

/* libuv may run a timer before it blocks, and would then block with no limit. */
static void on_limit(uv_timer_t *limit) {
    uv_stop(limit->loop);
}

/*
 * libuv aborts if it finds no descriptor for its signal pipe, and later if it was given one of 0 to 2.
 * So see first that there are enough, and keep those three taken meanwhile.
 */
static int init_uv_loop(uv_loop_t *uv) {
    int low[STDERR_FILENO + 1], high[LIBUV_DESCRIPTORS], lows = 0, highs = 0, code = 0;
    while (highs < LIBUV_DESCRIPTORS && code == 0) {
        int fd = eventfd(0, EFD_CLOEXEC);
        if (fd < 0)
            code = -errno;
        else if (fd <= STDERR_FILENO && lows <= STDERR_FILENO)
            low[lows++] = fd;
        else
            high[highs++] = fd;
    }
    while (highs > 0)
        close(high[--highs]);
    if (code == 0)
        code = uv_loop_init(uv);
    while (lows > 0)
        close(low[--lows]);
    return code;
}

int weir__poller_open(weir_loop *loop) {
    if (loop->poller)
        return uv_backend_fd(&loop->poller->uv);
    struct weir__poller *poller = weir__new(sizeof *poller);
    if (!poller)
        return WEIR_ENOMEM;
    int code = init_uv_loop(&poller->uv);
    if (code == 0 && (code = uv_async_init(&poller->uv, &poller->interrupt, on_interrupt)) < 0)
        uv_loop_close(&poller->uv);
    if (code < 0) {
        weir__free(poller, sizeof *poller);
        return code;
    }
    uv_timer_init(&poller->uv, &poller->limit);
    poller->polled = (weir_table)WEIR_TABLE(&weir_i64_type, &weir_ptr_type);
    store_release(&loop->poller, poller);
    return uv_backend_fd(&poller->uv);
}

static void on_closed(uv_handle_t *poll) {
    weir__free(poll, sizeof(struct polled));
}

void weir__poller_close(weir_loop *loop) {
    struct weir__poller *poller = loop->poller;
    if (!poller)
        return;
    for (size_t i = 0; i < poller->polled.count; i++)
        uv_close(*(uv_handle_t **)weir_table_value(&poller->polled, i), on_closed);
    uv_close((uv_handle_t *)&poller->interrupt, NULL);
    uv_close((uv_handle_t *)&poller->limit, NULL);
    uv_run(&poller->uv, UV_RUN_DEFAULT);
    uv_loop_close(&poller->uv);
    weir_table_drop(&poller->polled);
    weir__free(poller, sizeof *poller);
    loop->poller = NULL;
}

/* libuv counts whole milliseconds and may be one early; the loop rechecks its own deadlines. */
void weir__poller_wait(weir_loop *loop, weir_duration limit) {
    struct weir__poller *poller = loop->poller;
    if (limit && limit != WEIR_FOREVER) {
        uv_update_time(&poller->uv);
        uv_timer_start(&poller->limit, on_limit, (limit - 1) / WEIR_MILLISECOND + 1, 0);
    }
    do {
        poller->restarted = false;
        uv_run(&poller->uv, limit ? UV_RUN_ONCE : UV_RUN_NOWAIT);
    } while (poller->restarted && !limit);
    uv_timer_stop(&poller->limit);
}

void weir__poller_interrupt(weir_loop *loop) {
    uv_async_send(&load_acquire(&loop->poller)->interrupt);
}

/* Or another loop might take the passing flag of a file for its own. */
static weir__lock attaching;

static void unlock_in_child(void) {
    drop_lock(&attaching);
}

__attribute__((constructor)) static void init(void) {
    pthread_atfork(NULL, NULL, unlock_in_child);
}

/* uv_poll_init makes the file non-blocking for all who share it, so that is undone at once. */
static int attach(struct polled *polled, int fd) {
    take_lock(&attaching);
    int flags = fcntl(fd, F_GETFL);
    int code = uv_poll_init(&polled->loop->poller->uv, &polled->poll, fd);
    if (code == 0 && !(flags & O_NONBLOCK))
        fcntl(fd, F_SETFL, flags);
    drop_lock(&attaching);
    return code;
}

/*
 * libuv aborts if epoll refuses a file, so ask epoll first, as uv_poll_init does. Starting the handle
 * replaces this entry.
 */
static int reattach(const struct polled *polled) {
    struct epoll_event event = {.data.fd = -1};
    int set = uv_backend_fd(&polled->loop->poller->uv);
    return epoll_ctl(set, EPOLL_CTL_ADD, (int)polled->fd, &event) < 0 && errno != EEXIST ? -errno
                                                                                         : 0;
}

static int find_polled(weir_loop *loop, int64_t fd, struct polled **found) {
    int code = weir__poller_open(loop);
    if (code < 0)
        return code;
    struct polled **entry = (struct polled **)weir_table_put(&loop->poller->polled, &fd);
    if (!entry)
        return WEIR_ENOMEM;
    if (*entry) {
        code = (*entry)->watches ? 0 : reattach(*entry);
        *found = code < 0 ? NULL : *entry;
        return code;
    }
    struct polled *polled = weir__new(sizeof *polled);
    if (polled) {
        *polled = (struct polled){.loop = loop, .fd = fd};
        list_init(&polled->waiting);
    }
    if ((code = polled ? attach(polled, (int)fd) : WEIR_ENOMEM) < 0) {
        weir_table_remove(&loop->poller->polled, &fd);
        weir__free(polled, sizeof *polled);
        return code;
    }
    *found = *entry = polled;
    return 0;
}

static void stop_waiting(struct watch *watch) {
    if (list_leave(&watch->place))
        watch->node->loop->watches--;
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void listen_for(struct polled *polled, int events) {
    polled->events = events;
    polled->loop->poller->restarted |= events != 0;
    uv_poll_start(&polled->poll, events, on_ready); /* with none, that stops it */
}

/*
 * A node that is woken usually waits again before the next poll, so the handle is left started until
 * it reports something that no one wants. An error stops it, and the nodes learn the cause by trying.
 */
static void on_ready(uv_poll_t *poll, int status, int events) {
    struct polled *polled = (struct polled *)poll;
    int unwanted = events;
    for (weir_list *place = polled->waiting.next, *next; place != &polled->waiting; place = next) {
        struct watch *watch = (struct watch *)place;
        next = place->next;
        if (status < 0 || (watch->events & events)) {
            unwanted &= ~watch->events;
            stop_waiting(watch);
            schedule(watch->node);
        }
    }
    if (status < 0)
        polled->events = 0;
    else if (unwanted)
        listen_for(polled, polled->events & ~unwanted);
}

int weir__watch(struct watch *watch, weir_node *node, int fd, int events) {
    if (!watch->polled) {
        int code = find_polled(node->loop, fd, &watch->polled);
        if (code < 0)
            return code;
        watch->polled->watches++;
    }
    stop_waiting(watch);
    watch->node = node;
    watch->events = events;
    list_insert(&watch->polled->waiting, &watch->place);
    node->loop->watches++;
    if (events & ~watch->polled->events)
        listen_for(watch->polled, watch->polled->events | events);
    return 0;
}

void weir__poller_each_watch(const weir_loop *loop,
                             void (*fn)(void *ctx, const struct watch *watch, int fd), void *ctx) {
    for (size_t i = 0; loop->poller && i < loop->poller->polled.count; i++) {
        struct polled *polled = *(struct polled **)weir_table_value(&loop->poller->polled, i);
        LIST_EACH(place, &polled->waiting) {
            fn(ctx, (const struct watch *)place, (int)polled->fd);
        }
    }
}

void weir__watch_close(struct watch *watch) {
    struct polled *polled = watch->polled;
    stop_waiting(watch);
    watch->polled = NULL;
    if (polled && --polled->watches == 0)
        listen_for(polled, 0);
}
