/* weir_serve: a task for each client, whose failure ends that client alone. */
#include <weir/combine.h>
#include <weir/consume.h>
#include <weir/source.h>

#include "flows/combine/flatten.h"
#include "flows/io/socket.h"

enum {
    DEFAULT_MAX_CLIENTS = 10000
};

struct serve_flow {
    struct flatten_flow flatten;
    weir_serve_options options;
    weir_client_fn *serve;
};

struct served {
    const struct serve_flow *flow;
    weir_socket *client;
};

static void report(const struct served *served, const weir_error *error) {
    if (!error || weir__is_cancel(error))
        return;
    if (served->flow->options.on_error)
        served->flow->options.on_error(served->flow->flatten.desc.ctx, served->client, error);
    else
        weir__error_discard(weir_error_ref(error));
}

static int absorb_failure(void *served, const void *outcome, void *out) {
    (void)out;
    report(served, ((const weir_result *)outcome)->error);
    return 0;
}

static weir_flow *serve_client(const struct flatten_flow *flow, const void *item) {
    struct served served = {(const struct serve_flow *)flow, *(weir_socket *const *)item};
    weir_task *outcome = weir_attempt(served.flow->serve(flow->desc.ctx, served.client));
    weir_flow *absorbed = weir_from_task(weir_capture(
        weir_task_map(outcome, &weir_void_type, absorb_failure, &served), sizeof served));
    if (!absorbed->desc.fault)
        return absorbed;
    report(&served, absorbed->desc.fault);
    desc_unref(absorbed);
    return weir_none(&weir_void_type);
}

weir_task *weir_serve(weir_flow *clients, const weir_serve_options *options, weir_client_fn *serve,
                      void *ctx) {
    weir_serve_options with = options ? *options : (weir_serve_options){0};
    struct serve_flow draft = {
        {{DRAFT(weir__flatten_kind, "weir_serve", &weir_void_type), OVER(clients), .ctx = ctx},
         serve_client,
         with.max_clients ? with.max_clients : DEFAULT_MAX_CLIENTS,
         .order = AS_READY},
        with,
        serve};
    weir_need_unused(&draft.flatten.desc, with.reserved);
    weir_need(&draft.flatten.desc, serve, "a function");
    weir_need_inputs_of(&draft.flatten.desc, &weir_socket_type);
    weir_flow *served = weir_flow_new(&draft.flatten.desc, sizeof draft);
    return weir__as_one_operator(weir_drain(served));
}
