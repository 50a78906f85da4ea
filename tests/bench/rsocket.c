/* RSocket on loopback: the server is on a worker, and the client on this thread. */
#include <string.h>

#include "tests/bench/bench.h"

enum {
    STREAMED = MILLION,
    REQUESTS = 20000,
    RECORDS = 1024,
    RECORD_SIZE = 64
};

/* Record i starts with i. */
static uint64_t records[RECORDS][RECORD_SIZE / sizeof(uint64_t)];

static weir_payload record(int64_t index) {
    return (weir_payload){.data = {(const char *)records[index % RECORDS], RECORD_SIZE, NULL}};
}

static uint64_t worth(const weir_payload *payload) {
    uint64_t first;
    memcpy(&first, payload->data.data, sizeof first);
    return first + payload->data.size;
}

static int record_at(void *ctx, const void *index, void *out) {
    (void)ctx;
    *(weir_payload *)out = record(*(const int64_t *)index);
    return 0;
}

static weir_flow *on_stream(void *ctx, const weir_rsocket_call *call) {
    (void)ctx, (void)call;
    return weir_map(weir_range(0, STREAMED), &weir_payload_type, record_at, NULL);
}

static weir_task *on_request(void *ctx, const weir_rsocket_call *call) {
    (void)ctx;
    return weir_value(&weir_payload_type, &call->payload);
}

static int add_worth(void *ctx, const void *payload, void *sum) {
    (void)ctx;
    *(uint64_t *)sum += worth(payload);
    return 0;
}

static weir_task *read_stream(void *ctx, const void *peer) {
    (void)ctx;
    weir_flow *payloads = weir_rsocket_stream(*(weir_rsocket *const *)peer, NULL, NULL);
    return weir_reduce(payloads, &weir_u64_type, NULL, add_worth, NULL);
}

static int ask_in_turn(weir_proc *p, void *peer, void *out) {
    uint64_t sum = 0;
    for (int i = 0; i < REQUESTS; i++) {
        weir_payload request = record(i), response;
        must(weir_await(p, weir_rsocket_request(peer, NULL, &request), &response));
        sum += worth(&response);
        weir_payload_drop(&response);
    }
    *(uint64_t *)out = sum;
    return 0;
}

static weir_task *make_requests(void *ctx, const void *peer) {
    (void)ctx;
    return weir_sp(&weir_u64_type, ask_in_turn, *(weir_rsocket *const *)peer);
}

/* The server ends with its one client. */
static uint64_t converse(weir_task_fn *use) {
    for (uint64_t i = 0; i < RECORDS; i++)
        records[i][0] = i;
    weir_address address;
    must(weir_address_parse("127.0.0.1:0", &address));
    weir_socket *listener = weir_listen(&address);
    address = weir_socket_address(listener);
    weir_rsocket_server_options server = {.handlers = {.request = on_request, .stream = on_stream}};
    weir_task *serve = weir_rsocket_serve(weir_take(weir_accept(listener), 1), &server, NULL);
    weir_socket_unref(listener);
    must(weir_start(weir_worker(0), serve, NULL, NULL, NULL));
    weir_resource *connection = weir_rsocket_connect(weir_connect(&address), NULL, NULL);
    return value_of(weir_with(connection, &weir_u64_type, use, NULL));
}

static uint64_t stream(void) {
    return converse(read_stream);
}

static uint64_t request(void) {
    return converse(make_requests);
}

const struct workload rsocket_workloads[] = {
    {"rsocket", "weir", STREAMED, stream},
    {"rsocket-request", "weir", REQUESTS, request},
    {0},
};
