/* A publisher and a subscriber of int64_t, as someone who has only rs.h would write them. */
#ifndef TESTS_KIT_THIRD_PARTY_H
#define TESTS_KIT_THIRD_PARTY_H

#include <stdbool.h>

#include <weir/rs.h>

typedef struct counter_options {
    int64_t count;
    bool fails;    /* after the items */
    bool threaded; /* each burst of signals has a new thread; otherwise, the caller's */
} counter_options;

/* Gives each subscriber 0, 1, 2 and so on. */
weir_rs_publisher *counter_new(counter_options options);

/* Requests an item when it is told to, and counts those that equal `wanted`. */
weir_rs_subscriber *tally_new(int64_t wanted);
void tally_want(weir_rs_subscriber *self);
void tally_stop(weir_rs_subscriber *self);
int64_t tally_total(weir_rs_subscriber *self);

#endif
