/* Routes, in whichever format of metadata a connection has agreed on. */
#ifndef WEIR_FLOWS_RSOCKET_METADATA_H
#define WEIR_FLOWS_RSOCKET_METADATA_H

#include "flows/rsocket/wire.h"

/* Replace `metadata`, whose type is `mime`, with a copy that has `route`. 0 or a failure. */
int weir__route_add(weir_bytes *metadata, const char *mime, const char *route);

/* The first tag of the route in `metadata`, or "". 0 or a failure. */
int weir__route_find(const weir_bytes *metadata, const char *mime, char route[MOST_TEXT + 1]);

#endif
