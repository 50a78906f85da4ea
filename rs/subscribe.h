/* The two halves of weir_subscribe, for a subscriber that must exist before its flow runs. */
#ifndef WEIR_RS_SUBSCRIBE_H
#define WEIR_RS_SUBSCRIBE_H

#include <weir/bridge.h>

enum {
    DEFAULT_CAPACITY = 1024
};

/* With one reference; NULL, with the current error set, on failure. */
weir_rs_subscriber *weir__subscriber_new(const weir_type *type, size_t capacity);

/* The items of `subscriber` (borrowed). It can be run once. */
weir_flow *weir__subscriber_flow(weir_rs_subscriber *subscriber, weir_executor *executor);

/* Take no more: cancel the subscription that it has, or the one that comes. */
void weir__subscriber_dismiss(weir_rs_subscriber *subscriber);

#endif
