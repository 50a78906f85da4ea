/* A scripted peer, at the other end of a socket pair from the library. */
#ifndef TESTS_RSOCKET_RAW_H
#define TESTS_RSOCKET_RAW_H

#include "tests/rsocket/protocol.h"
#include "tests/rsocket/rig.h"

#define RAW_SUITE(name) TestSuite(name, .timeout = TEST_SECONDS, .init = rig_begin, .fini = raw_end)

void raw_end(void);

/* The script's end of the latest connection. */
extern int raw;

struct frame {
    uint32_t stream;
    unsigned type, flags; /* without METADATA, if `metadata` is there to say so */
    uint64_t number;      /* see number_size() */
    weir_bytes data, metadata;
};

/* A literal, which may hold NUL. */
#define B(literal) ((weir_bytes){"" literal, sizeof(literal) - 1, NULL})

#define FRAME(...) ((struct frame){.stream = __VA_ARGS__})

/* Connect to the library's server, which is started with `options` the first time. */
void raw_dial(weir_rsocket_server_options options);

/* raw_dial() of a server with the handlers, and a SETUP. */
void raw_client(weir_rsocket_limits limits);

/* Be the server of a client with `options`. */
weir_rsocket *raw_answer(weir_rsocket_client_options options);

/* raw_answer() of a client with the handlers, whose SETUP is read. */
weir_rsocket *raw_server(weir_rsocket_limits limits);

/* Write all of `bytes`, unless the library closes first. */
void put_bytes(weir_bytes bytes);

/* @return The frame's bytes, valid until the next call. */
weir_bytes encode(struct frame frame);

#define put(...) put_bytes(encode(FRAME(__VA_ARGS__)))

/* The next frame, valid until the next call; of type 0 if the library has closed. */
struct frame get(void);

/* Whether the library, once it has come to rest, has written more or closed. */
bool has_more(void);

void expect_frame_at(int line, struct frame expected);
#define expect_frame(...) expect_frame_at(__LINE__, FRAME(__VA_ARGS__))

/* The next frame is an ERROR whose message has `text`. On stream 0, the close follows. */
void expect_error_at(int line, uint32_t stream, unsigned code, const char *text);
#define expect_error(...) expect_error_at(__LINE__, __VA_ARGS__)

/* The library has sent nothing more, and still answers a KEEPALIVE. */
void expect_quiet_at(int line);
#define expect_quiet() expect_quiet_at(__LINE__)

/* The sum of the REQUEST_N that the library has sent, which is all that it has. */
uint64_t get_demand(uint32_t stream);

/* Close the script's end. */
void vanish(void);

#endif
