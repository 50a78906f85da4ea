/*
 * The fuzz target. An input is one byte of fuzz_mode, and then what the peer sends. A frame of no
 * bytes in it, with PAUSES, is not sent: the library runs until it rests, and its output is read.
 */
#ifndef TESTS_RSOCKET_FUZZ_H
#define TESTS_RSOCKET_FUZZ_H

#include <stddef.h>
#include <stdint.h>

enum fuzz_mode {
    AS_CLIENT = 1,    /* the library is the client; otherwise the server */
    TIGHT_LIMITS = 2, /* so that short inputs pass them */
    PAUSES = 4,
    CANCELS = 8 /* the library's end is cancelled before the peer closes */
};

/* Aborts on a finding. @return 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* How many of the peer's requests have reached a handler, and of its payloads a consumer. */
extern size_t fuzz_calls, fuzz_payloads;

#endif
