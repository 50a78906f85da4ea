/*
 * Demand over the network. nats.c's own fetch keeps back a partial batch, and holds up its thread,
 * so a reader sends JetStream's request itself and receives through a plain subscription.
 *
 * A request from downstream lapses at once, so it says only that there is room. How much to ask for
 * comes from how fast messages go: a slow worker asks for one when it is idle, and leaves the rest
 * of a backlog to others.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "flows/nats/reader.h"

#define LOOK_AHEAD (50 * WEIR_MILLISECOND)

enum {
    MAX_WINDOW = 16384,
    WAKE_EVERY = 1024, /* messages, while more are coming */
    ENVELOPE = 4096,   /* what the server adds to a message's size, at most */
};

bool weir__nats_has_room(const struct reader *reader) {
    const weir_nats_source_options *source = &reader->settings.source;
    return reader->held_count < source->max_messages && reader->held_bytes < source->max_bytes;
}

static bool wants_more(const struct reader *reader) {
    size_t window = reader->appetite.window;
    bool low =
        reader->ready_count ? reader->ready_count <= window / 2 : reader->hungry || window > 1;
    return low && !reader->request.unmet && weir__nats_has_room(reader);
}

static void set_hungry(struct reader *reader, bool hungry) {
    struct appetite *appetite = &reader->appetite;
    weir_duration now = real_now();
    if (!reader->hungry)
        appetite->fed_for += now - appetite->fed_since;
    appetite->fed_since = now;
    if (hungry != reader->hungry)
        reader->moved = now;
    reader->hungry = hungry;
}

static bool may_go(const struct reader *reader, const struct delivery *next) {
    const struct delivery *other = TAILQ_FIRST(&reader->out);
    if (next->last_try)
        return !other && (next->on_record || !*reader->settings.dead_letter);
    return !other || !other->last_try;
}

size_t weir__nats_take(struct reader *reader, struct delivery **taken, size_t most) {
    size_t count = 0;
    struct delivery *next;
    while (count < most && (next = TAILQ_FIRST(&reader->ready)) && may_go(reader, next)) {
        TAILQ_REMOVE(&reader->ready, next, place);
        TAILQ_INSERT_TAIL(&reader->out, next, place);
        next->out = true;
        next->refs++;
        taken[count++] = next;
    }
    reader->ready_count -= count;
    reader->appetite.taken += count;
    if (reader->hungry != !count)
        set_hungry(reader, !count);
    if (wants_more(reader) || (!count && reader->ready_count))
        nudge(reader);
    return count;
}

/* The window at most doubles, and only when the server had enough to fill the last request. */
static void size_window(struct reader *reader) {
    struct appetite *appetite = &reader->appetite;
    set_hungry(reader, reader->hungry);
    uint64_t by_rate = appetite->taken * LOOK_AHEAD / (appetite->fed_for + 1);
    uint64_t by_growth = or_default(appetite->window << reader->request.filled, 1);
    appetite->window = or_default(least(least(by_rate, by_growth), MAX_WINDOW), 1);
    appetite->taken /= 2;
    appetite->fed_for /= 2;
}

/* The count is meant to end the request: a server that stops at the bytes may repeat a message. */
static size_t begin_request(struct reader *reader, size_t *bytes) {
    const weir_nats_source_options *source = &reader->settings.source;
    size_window(reader);
    if (!wants_more(reader))
        return 0;
    *bytes = least(source->max_bytes - reader->held_bytes, INT32_MAX);
    size_t count = reader->appetite.window - reader->ready_count;
    count = least(count, least(source->max_messages - reader->held_count, reader->most_messages));
    count = least(count, or_default(*bytes / (reader->last_size + 1), 1));
    reader->request = (struct request){
        .number = reader->request.number + 1, .unmet = count, .sent_at = real_now()};
    return count;
}

static natsStatus send_request(struct reader *reader, uint64_t number, size_t count, size_t bytes) {
    natsConnection *connection = reader->nats->connection;
    char subject[3 * sizeof(name_text)], reply[sizeof(subject_text)], body[128];
    bytes += (size_t)natsConnection_GetMaxPayload(connection) + ENVELOPE;
    snprintf(subject, sizeof subject, "$JS.API.CONSUMER.MSG.NEXT.%s.%s", reader->settings.stream,
             reader->settings.consumer);
    snprintf(reply, sizeof reply, "%s.%" PRIu64, reader->inbox, number);
    snprintf(body, sizeof body, "{\"batch\":%zu,\"max_bytes\":%" PRIu64 ",\"expires\":%" PRIu64 "}",
             count, least(bytes, reader->most_bytes), reader->expiry);
    return natsConnection_PublishRequestString(connection, subject, reply, body);
}

int weir__nats_fetch(struct reader *reader) {
    struct request *request = &reader->request;
    size_t count = 0, bytes = 0;
    natsStatus status = NATS_OK;
    lock(reader);
    if (request->refused ||
        (request->unmet && real_now() > request->sent_at + reader->expiry + WEIR_SECOND)) {
        status = request->refused ? NATS_NO_RESPONDERS : NATS_TIMEOUT;
        *request = (struct request){.number = request->number};
    } else if (wants_more(reader)) {
        count = begin_request(reader, &bytes);
    }
    uint64_t number = request->number;
    bool urgent = reader->hungry && TAILQ_EMPTY(&reader->judged);
    unlock(reader);
    /* nats.c writes after a millisecond, unless a flush or the verdicts take the request along. */
    if (count && !(status = send_request(reader, number, count, bytes)) && urgent)
        status = natsConnection_FlushTimeout(reader->nats->connection, ANSWER_MILLIS);
    return status ? weir__nats_fail(reader->nats, status, 0, "fetching from consumer %s",
                                    reader->settings.consumer)
                  : 0;
}

/* A status ends the request whose number ends its subject. */
static void on_status(struct reader *reader, natsMsg *msg) {
    const char *status = NULL, *text = NULL, *number = strrchr(natsMsg_GetSubject(msg), '.');
    natsMsgHeader_Get(msg, "Status", &status);
    natsMsgHeader_Get(msg, "Description", &text);
    bool expired = status && strcmp(status, "408") == 0;
    bool full = text && strcasestr(text, "Exceeds MaxBytes");
    lock(reader);
    bool current = number && strtoull(number + 1, NULL, 10) == reader->request.number;
    bool too_large = current && full && !reader->request.answered;
    if (current) {
        reader->request.unmet = 0;
        reader->request.refused = !expired && !full;
        nudge(reader);
    }
    unlock(reader);
    natsMsg_Destroy(msg);
    if (too_large)
        weir__nats_reader_try(
            reader, weir_fail(-EMSGSIZE, "a message is larger than the max_bytes of consumer %s",
                              reader->settings.consumer));
}

/* While more are on their way they gather, since a wake-up costs more than a message. */
static void on_delivery(struct reader *reader, struct delivery *delivery) {
    struct request *request = &reader->request;
    lock(reader);
    TAILQ_INSERT_TAIL(&reader->ready, delivery, place);
    reader->ready_count++;
    reader->held_count++;
    reader->held_bytes += reader->last_size = delivery->size;
    delivery->touched = request->sent_at;
    request->answered = true;
    if (request->unmet && --request->unmet == 0) {
        request->filled = true;
        nudge(reader);
    }
    if (!request->unmet || !delivery->has_followers || reader->ready_count >= WAKE_EVERY) {
        wake_flow(reader);
    } else if (!reader->gathering) {
        reader->gathering = true;
        nudge(reader);
    }
    unlock(reader);
}

/* On a thread of nats.c. */
static void on_message(natsConnection *connection, natsSubscription *subscription, natsMsg *msg,
                       void *reader) {
    (void)connection, (void)subscription;
    if (!natsMsg_GetReply(msg)) {
        on_status(reader, msg);
        return;
    }
    struct delivery *delivery = NULL;
    if (weir__nats_reader_try(reader, weir__nats_delivery_new(reader, msg, &delivery)) == 0)
        on_delivery(reader, delivery);
}

static void on_last_message(void *data) {
    struct reader *reader = data;
    lock(reader);
    reader->receiving = false;
    nudge(reader);
    unlock(reader);
    weir_handle_unref(reader->self);
}

int weir__nats_subscribe(struct reader *reader) {
    subject_text replies;
    natsStatus status = reader->inbox ? NATS_OK : natsInbox_Create(&reader->inbox);
    if (!status) {
        snprintf(replies, sizeof replies, "%s.*", reader->inbox);
        status = natsConnection_Subscribe(&reader->subscription, reader->nats->connection, replies,
                                          on_message, reader);
    }
    if (status)
        return weir__nats_fail(reader->nats, status, 0, "subscribing");
    natsSubscription_SetPendingLimits(reader->subscription, -1, -1);
    reader->receiving = true;
    weir_handle_ref(reader->self);
    if (natsSubscription_SetOnCompleteCB(reader->subscription, on_last_message, reader))
        on_last_message(reader);
    return 0;
}

/*
 * Draining brings in what was on its way, to be handed back too. Asking after the consumer makes the
 * server forget the request: a 2.9 server that offers a message to a dead one sits on it for an ack wait.
 */
void weir__nats_unsubscribe(struct reader *reader) {
    if (!reader->subscription)
        return;
    if (weir__nats_connect(reader->nats) == 0 &&
        !natsSubscription_DrainTimeout(reader->subscription, ANSWER_MILLIS) &&
        !natsSubscription_WaitForDrainCompletion(reader->subscription, ANSWER_MILLIS)) {
        jsConsumerInfo *info = NULL;
        js_GetConsumerInfo(&info, reader->nats->js, reader->settings.stream,
                           reader->settings.consumer, NULL, NULL);
        jsConsumerInfo_Destroy(info);
    }
    natsSubscription_Destroy(reader->subscription);
    reader->subscription = NULL;
    lock(reader);
    while (reader->receiving) {
        reader->nudged = false;
        pthread_cond_wait(&reader->nudge, &reader->nats->lock);
    }
    unlock(reader);
}
