/* Serving clients, and deciding on the SETUP of each. */
#include "flows/rsocket/connection.h"
#include "lib/task/wrap.h"

struct serve_task {
    weir_desc desc;
    weir_rsocket_server_options options;
};

/* The lifetime counts from here, since nothing was read while the decision was made. */
static void on_decided(weir_waiter *accepting) {
    weir_rsocket *self = WEIR_CONTAINER(accepting, weir_rsocket, accepting);
    weir_payload_drop(&self->setup_lent.payload);
    self->heard_at = loop_now(self->loop);
    wake_driver(self);
    if (accepting->error) {
        weir_handle_unref(self->session);
        self->session = NULL;
        weir__connection_fail(self, REJECTED_SETUP, accepting->error);
    } else if (self->phase == ACCEPTING) {
        self->phase = OPEN;
    }
}

static bool begin_deciding(weir_rsocket *self, const weir_payload *payload) {
    const struct setup *setup = &self->setup;
    self->setup_lent = (weir_rsocket_setup){setup->data_mime, setup->metadata_mime,
                                            .keepalive = weir_millis(setup->keepalive),
                                            .lifetime = weir_millis(setup->lifetime)};
    type_copy(&weir_payload_type, &self->setup_lent.payload, payload, 1);
    weir_task *task = self->server->accept(self->ctx, self, &self->setup_lent);
    self->session_type = type_of(task);
    self->accepting.on_end = on_decided;
    if ((self->session = weir_handle_new(self->session_type->size, NULL)))
        return !weir_begin_made(self->driver, &self->accepting, task, self->session_type,
                                self->session->data);
    desc_unref(task);
    self->accepting.error = weir_catch(WEIR_ENOMEM);
    return false;
}

static void refuse(weir_rsocket *self, enum error_code code, const char *what, const char *why) {
    weir__connection_fail(self, code,
                          weir__error(WEIR_EPROTOCOL, "%s %s%s", self->name.text, what, why));
}

void weir__greet(weir_rsocket *self, const struct frame *frame, const char *flaw) {
    if (frame->type == RESUME && !frame->stream)
        refuse(self, REJECTED_RESUME, "asked to resume", ", which is not supported");
    else if (frame->type != SETUP || frame->stream)
        refuse(self, INVALID_SETUP, "did not begin with a SETUP", "");
    else if (flaw)
        refuse(self, INVALID_SETUP, "sent a malformed SETUP: ", flaw);
    else if (frame->number != VERSION_1_0)
        refuse(self, INVALID_SETUP, "asked for another version", " than RSocket 1.0");
    else if (frame->flags & WANTS_RESUME)
        refuse(self, REJECTED_SETUP, "asked for resumption", ", which is not supported");
    else if (frame->flags & WANTS_LEASE)
        refuse(self, UNSUPPORTED_SETUP, "asked for leases", ", which are not supported");
    if (self->reason)
        return;
    self->phase = ACCEPTING;
    if (!self->server->accept || !begin_deciding(self, &frame->payload))
        on_decided(&self->accepting);
}

static weir_task *serve_client(void *ctx, weir_socket *client) {
    const struct serve_task *task = ctx;
    const weir_rsocket_server_options *options = &task->options;
    weir_rsocket *peer = weir__connection_new(client, weir_loop_current(), &options->handlers,
                                              &options->limits, task->desc.ctx);
    if (!peer)
        return (weir_task *)weir__desc_faulty(NULL, weir_catch(WEIR_ENOMEM));
    peer->server = options;
    peer->next_id = 2;
    weir_task *driver = weir__driver(peer);
    weir_rsocket_unref(peer);
    return driver;
}

static void serve_start(weir_node *node) {
    weir_serve_options options = {.max_clients =
                                      DESC_OF(node, struct serve_task)->options.max_clients};
    weir_task *serve =
        weir_serve(desc_ref(desc_input(node->desc, 0)), &options, serve_client, (void *)node->desc);
    if (weir_begin_made(node, &((struct wrap *)node)->child, serve, &weir_void_type,
                        weir_out(node)))
        weir__wrap_end(node);
}

static const weir_kind serve_kind = {
    .size = sizeof(struct wrap), .start = serve_start, .step = weir__wrap_end};

weir_task *weir_rsocket_serve(weir_flow *clients, const weir_rsocket_server_options *options,
                              void *ctx) {
    struct serve_task draft = {
        {DRAFT(serve_kind, "weir_rsocket_serve", &weir_void_type), OVER(clients), .ctx = ctx},
        options ? *options : (weir_rsocket_server_options){0}};
    weir_need(&draft.desc, options, "options, with the handlers");
    weir_need_inputs_of(&draft.desc, &weir_socket_type);
    weir_need_unused(&draft.desc, draft.options.reserved);
    weir_need_unused(&draft.desc, draft.options.handlers.reserved);
    weir__limits_settle(&draft.desc, &draft.options.limits);
    if (!draft.options.setup_timeout)
        draft.options.setup_timeout = 10 * WEIR_SECOND;
    return weir_task_new(&draft.desc, sizeof draft);
}
