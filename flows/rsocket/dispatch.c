/* What each frame does. The protocol says to ignore one that makes no sense where it comes. */
#include <stdio.h>

#include "flows/rsocket/stream.h"

enum {
    MOST_QUOTED = 4096
};

static weir_error *error_in(const weir_rsocket *self, const struct frame *frame, int code) {
    const weir_bytes *text = &frame->payload.data;
    const char *name = weir__error_code_name(frame->number);
    char number[24];
    (void)snprintf(number, sizeof number, "error 0x%x", frame->number);
    return weir__error(code, "%s sent %s: %.*s", self->name.text, name ? name : number,
                       (int)min_size(text->size, MOST_QUOTED), text->data);
}

static bool refuses_setup(const weir_rsocket *self, const struct frame *frame) {
    return frame->type == ERROR && !frame->stream && frame->number >= INVALID_SETUP &&
           frame->number <= REJECTED_RESUME && !self->server && !self->is_accepted;
}

static void on_connection_frame(weir_rsocket *self, const struct frame *frame) {
    if (frame->type == KEEPALIVE && (frame->flags & RESPOND))
        weir__send(self, &(struct frame){.type = KEEPALIVE, .payload.data = frame->payload.data});
    else if (frame->type != ERROR)
        return;
    else if (refuses_setup(self, frame))
        weir__connection_fail(self, 0, error_in(self, frame, WEIR_EREJECTED));
    else if (frame->number == CONNECTION_CLOSE)
        self->going_away = true;
    else if (frame->number > REJECTED_RESUME)
        weir__connection_fail(self, 0, error_in(self, frame, WEIR_ECLOSED));
}

/* A handler that is reading a channel's input gets what came before the failure, and then that. */
static void on_stream_error(struct stream *stream, const struct frame *frame) {
    weir_node *source = stream->out.source.input.link.child;
    bool is_muted = stream->out.muted = !stream->is_ours && stream->in.node && source;
    int code = frame->number == REJECTED ? WEIR_EREJECTED : WEIR_EREMOTE;
    weir__stream_fail(stream, error_in(stream->peer, frame, code));
    if (is_muted)
        weir_node_cancel(source);
}

/* From a responder, it ends only the direction towards that; or, with none, a fragmented payload. */
static void on_cancel(struct stream *stream) {
    if (!stream->is_ours) {
        weir__stream_fail(
            stream, weir__error(WEIR_ECLOSED, "%s cancelled its request", stream->peer->name.text));
    } else if (stream->type == REQUEST_CHANNEL) {
        weir__outbound_close(stream);
        weir__stream_settle(stream);
    } else if (stream->in.assembly.begun) {
        weir__stream_fail(stream, weir__error(WEIR_EREMOTE, "%s gave up a payload half way",
                                              stream->peer->name.text));
    }
}

static void on_stream_frame(weir_rsocket *self, const struct frame *frame) {
    struct stream *stream = weir__stream_find(self, frame->stream);
    self->is_accepted = true;
    if (!stream) {
        if (frame->type >= REQUEST_RESPONSE && frame->type <= REQUEST_CHANNEL)
            weir__respond(self, frame);
    } else if (likely(frame->type == PAYLOAD)) {
        if (stream->in.open || stream->in.assembly.begun)
            weir__inbound_take(stream, frame);
    } else if (frame->type == REQUEST_N) {
        if (stream->type == REQUEST_CHANNEL || (stream->type == REQUEST_STREAM && !stream->is_ours))
            weir__outbound_grant(stream, frame->number);
    } else if (frame->type == CANCEL) {
        on_cancel(stream);
    } else if (frame->type == ERROR) {
        on_stream_error(stream, frame);
    }
}

void weir__dispatch(weir_rsocket *self, const weir_bytes *bytes) {
    struct frame frame;
    struct setup setup;
    bool is_first = self->phase == STARTING;
    const char *flaw = weir__frame_parse(bytes, &frame, is_first ? &self->setup : &setup);
    if (unlikely(self->reason)) {
        if (!flaw && !self->outcome && refuses_setup(self, &frame)) /* so what was fired is lost */
            self->outcome = error_in(self, &frame, WEIR_EREJECTED);
    } else if (unlikely(is_first)) {
        weir__greet(self, &frame, flaw);
    } else if (unlikely(flaw)) {
        if (!(frame.flags & MAY_IGNORE))
            weir__connection_fail(self, CONNECTION_ERROR,
                                  weir__error(WEIR_EPROTOCOL,
                                              "%s sent a malformed frame of type 0x%02x: %s",
                                              self->name.text, frame.type, flaw));
    } else if (frame.stream) {
        on_stream_frame(self, &frame);
    } else {
        on_connection_frame(self, &frame);
    }
}
