/* Deliveries, the messages that stand for them, and verdicts. */
#include <stdlib.h>
#include <string.h>

#include "flows/nats/reader.h"

enum {
    OVERHEAD = 384
}; /* about what is allocated for a message besides its bytes */

WEIR_DEFINE_HOLDING(message, weir_nats_message, payload.owner)

const weir_type weir_nats_message_type = WEIR_OWNING(weir_nats_message, message_copy, message_drop);

enum {
    DELIVERIES,
    SEQUENCE,
    CONSUMER_SEQUENCE,
    STORED_AT,
    FOLLOWERS,
    NUMBERS
};

/*
 * A reply subject is $JS.ACK, perhaps a domain and an account, the stream, the consumer, and these
 * numbers. natsMsg_GetMetaData() reads them too, but allocates three times, at a cost that shows.
 */
static bool read_numbers(const char *reply, uint64_t numbers[NUMBERS]) {
    const char *dots[12];
    size_t count = 0;
    for (const char *at = reply; count < 12 && (at = strchr(at, '.')); at++)
        dots[count++] = at;
    if (strncmp(reply, "$JS.ACK.", 8) != 0 || (count != 8 && count < 10))
        return false;
    for (size_t i = 0; i < NUMBERS; i++) {
        uint64_t number = 0;
        for (const char *at = dots[(count == 8 ? 3 : 5) + i] + 1; *at >= '0' && *at <= '9'; at++)
            number = number * 10 + (uint64_t)(*at - '0');
        numbers[i] = number;
    }
    return true;
}

int weir__nats_delivery_new(struct reader *reader, natsMsg *msg, struct delivery **out) {
    uint64_t numbers[NUMBERS];
    bool readable = read_numbers(natsMsg_GetReply(msg), numbers);
    if (!readable || !(*out = malloc(sizeof **out))) {
        natsMsg_Destroy(msg);
        return readable ? WEIR_ENOMEM : weir_fail(-EPROTO, "a message did not come from JetStream");
    }
    **out = (struct delivery){.reader = weir_handle_data(weir_handle_ref(reader->self)),
                              .msg = msg,
                              .refs = 1,
                              .sequence = numbers[SEQUENCE],
                              .deliveries = numbers[DELIVERIES],
                              .stored_at = numbers[STORED_AT],
                              .size = (size_t)natsMsg_GetDataLength(msg) + OVERHEAD,
                              .has_followers = numbers[FOLLOWERS] > 0,
                              .last_try = numbers[DELIVERIES] > 1 &&
                                          numbers[DELIVERIES] >= reader->settings.source.tries};
    return 0;
}

void weir__nats_delivery_unref(struct delivery *delivery) {
    if (atomic_fetch_sub(&delivery->refs, 1) > 1)
        return;
    natsMsg_Destroy(delivery->msg);
    weir_error_unref(delivery->reason);
    weir_handle_unref(delivery->reader->self);
    free(delivery);
}

void weir__nats_judge(struct delivery *delivery, enum verdict verdict, const weir_error *reason) {
    struct reader *reader = delivery->reader;
    if (delivery->verdict != UNDECIDED)
        return;
    TAILQ_REMOVE(delivery->out ? &reader->out : &reader->ready, delivery, place);
    TAILQ_INSERT_TAIL(&reader->judged, delivery, place);
    reader->ready_count -= !delivery->out;
    delivery->verdict = verdict;
    delivery->reason = weir_error_ref(reason);
    delivery->ticket = ++reader->nats->verdicts;
    nudge(reader);
    if (reader->ready_count && TAILQ_EMPTY(&reader->out))
        wake_flow(reader);
}

static void let_go(struct delivery *delivery, bool may_be_at_fault) {
    struct reader *reader = delivery->reader;
    lock(reader);
    bool at_fault = may_be_at_fault && delivery->last_try && !reader->cancelled;
    weir__nats_judge(delivery, at_fault ? CONDEMNED : SPARED, NULL);
    unlock(reader);
    weir__nats_delivery_unref(delivery);
}

static void on_last_reference(void *data) {
    let_go(*(struct delivery **)data, true);
}

int weir__nats_message_of(struct delivery *delivery, weir_nats_message *out) {
    weir_handle *owner = weir_handle_new(sizeof delivery, on_last_reference);
    if (!owner) {
        let_go(delivery, false);
        return WEIR_ENOMEM;
    }
    *(struct delivery **)weir_handle_data(owner) = delivery;
    natsMsg *msg = delivery->msg;
    *out = (weir_nats_message){{natsMsg_GetData(msg), (size_t)natsMsg_GetDataLength(msg), owner},
                               natsMsg_GetSubject(msg),
                               delivery->sequence,
                               delivery->deliveries};
    return 0;
}

/* Under the lock, because nats.c parses the headers in place when they are first read. */
const char *weir_nats_header(const weir_nats_message *message, const char *name) {
    if (!message || !message->payload.owner || !name || !*name)
        return NULL;
    const struct delivery *delivery = delivery_of(message);
    const char *value = NULL;
    lock(delivery->reader);
    natsMsgHeader_Get(delivery->msg, name, &value);
    unlock(delivery->reader);
    return value;
}
