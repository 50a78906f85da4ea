/* The counted object, and its end. */
#include "flows/io/socket.h"
#include "flows/rsocket/stream.h"

static void default_to(size_t *limit, size_t value) {
    *limit = *limit ? *limit : value;
}

void weir__limits_settle(weir_desc *draft, weir_rsocket_limits *limits) {
    default_to(&limits->max_frame, MOST_LENGTH);
    /* rsocket-java counts the length itself against the largest frame. */
    default_to(&limits->fragment_size, min_size(limits->max_frame, MOST_LENGTH - LENGTH_SIZE));
    default_to(&limits->max_payload, (size_t)64 << 20);
    limits->max_payload = min_size(limits->max_payload, SIZE_MAX / 8);
    default_to(&limits->max_buffered, 4 * limits->max_payload);
    default_to(&limits->max_streams, 10000);
    default_to(&limits->max_queued, (size_t)64 << 10);
    default_to(&limits->window, 4096);
    weir_need_unused(draft, limits->reserved);
    weir_need(draft, limits->max_frame >= LEAST_FRAGMENT && limits->max_frame <= MOST_LENGTH,
              "a max_frame from 64 to 2^24 - 1");
    weir_need(draft,
              limits->fragment_size >= LEAST_FRAGMENT && limits->fragment_size <= MOST_LENGTH,
              "a fragment_size from 64 to 2^24 - 1");
    weir_need(draft, limits->max_buffered >= limits->max_payload,
              "a max_buffered of at least max_payload");
    weir_need(draft, limits->window < MOST_NUMBER, "a window below 2^31 - 1");
}

weir_rsocket *weir__connection_new(weir_socket *socket, weir_loop *loop,
                                   const weir_rsocket_handlers *handlers,
                                   const weir_rsocket_limits *limits, void *ctx) {
    weir_rsocket *self = weir__alloc(sizeof *self);
    if (!self) {
        weir__no_memory();
        return NULL;
    }
    *self = (weir_rsocket){.refs = 1,
                           .loop = loop,
                           .name = socket->name,
                           .handlers = *handlers,
                           .limits = *limits,
                           .ctx = ctx,
                           .socket = weir_socket_ref(socket),
                           .by_id = WEIR_TABLE(&weir_u64_type, &weir_ptr_type),
                           .responder = weir__responder(),
                           .output.bytes.type = &weir__char_type};
    list_init(&self->streams);
    list_init(&self->output.waiting);
    list_init(&self->output.flushing);
    return self;
}

weir_rsocket *weir_rsocket_ref(weir_rsocket *peer) {
    if (peer)
        count_up(&peer->refs);
    return peer;
}

void weir_rsocket_unref(weir_rsocket *peer) {
    if (!peer || !count_down(&peer->refs))
        return;
    weir_error_unref(peer->reason);
    weir_error_unref(peer->outcome);
    weir_started_unref(peer->root);
    weir_dfv_unref(peer->ended);
    weir_socket_unref(peer->socket);
    weir_table_drop(&peer->by_id);
    desc_unref(peer->responder);
    weir_queue_free(&peer->output.bytes);
    weir__free(peer, sizeof *peer);
}

DEFINE_POINTER_TYPE(weir_rsocket, weir_rsocket_ref, weir_rsocket_unref);

const char *weir_rsocket_name(const weir_rsocket *peer) {
    return peer ? peer->name.text : "";
}

static void give_reason(weir_rsocket *self, weir_error *reason) {
    self->reason = reason;
    wake_driver(self);
}

void weir__connection_fail(weir_rsocket *self, enum error_code code, weir_error *error) {
    if (self->reason) {
        weir_error_unref(error);
        return;
    }
    if (code) {
        weir__send_error(self, 0, code, weir_error_text(error));
        self->must_deliver = true;
    }
    weir_error_unref(self->outcome); /* if there was no memory to tell the peer */
    weir_error_unref(self->reason);
    self->is_failure = true;
    self->outcome = weir_error_ref(error);
    give_reason(self, error);
}

void weir__connection_close(weir_rsocket *self, const char *by_whom) {
    if (!self->reason)
        give_reason(self, weir__error(WEIR_ECLOSED, "the connection with %s was closed by %s",
                                      self->name.text, by_whom));
}

weir_error *weir__reason_for(weir_rsocket *self, enum frame_type type) {
    if (self->is_failure)
        store_relaxed(&self->told, true);
    return type != NO_FRAME || self->is_failure ? weir_error_ref(self->reason) : NULL;
}

void weir__connection_shut(weir_rsocket *self) {
    if (self->phase == CLOSED)
        return;
    self->phase = CLOSED;
    weir__visits_end(self);
    weir_node_cancel(self->accepting.link.child);
    while (!list_empty(&self->streams)) {
        struct stream *stream = WEIR_CONTAINER(self->streams.next, struct stream, place);
        weir_error *error =
            stream->is_ours ? weir__reason_for(self, stream->type) : weir_error_ref(self->reason);
        if (error)
            weir__stream_fail(stream, error);
        else
            weir__stream_forget(stream);
    }
}

void weir__connection_report(weir_rsocket *self, weir_error *error) {
    if (!error || weir__is_cancel(error) || !self->handlers.on_error) {
        weir__error_discard(error);
        return;
    }
    self->handlers.on_error(self->ctx, self, error);
    weir_error_unref(error);
}
