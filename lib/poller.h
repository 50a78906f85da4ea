/* Waiting for descriptors, on libuv. A loop opens its poller when it first watches one. */
#ifndef WEIR_LIB_POLLER_H
#define WEIR_LIB_POLLER_H

#include <weir/node.h>

typedef struct weir__watch weir__watch;

/*
 * Prepare to watch `fd` for `node`, leaving its flags as they are. The watch has a descriptor of
 * its own, so there may be several for one file. 0 or a code: -EPERM if the file cannot be polled.
 */
int weir__watch_open(weir_node *node, int fd, weir__watch **watch);

/* Give the node one turn when a read would not block, or would fail. */
void weir__watch_readable(weir__watch *watch);

bool weir__watch_is_waiting(const weir__watch *watch);

/* `watch` may be NULL. */
void weir__watch_close(weir__watch *watch);

/* Queue the nodes whose descriptors are ready, waiting up to `limit` for one. */
void weir__poller_wait(weir_loop *loop, weir_duration limit);

/* End a weir__poller_wait, from any thread. */
void weir__poller_interrupt(weir_loop *loop);

void weir__poller_close(weir_loop *loop);

#endif
