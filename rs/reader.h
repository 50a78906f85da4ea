/* For the stages that use some items as they arrive, and have their weir_reader hold the rest. */
#ifndef WEIR_RS_READER_H
#define WEIR_RS_READER_H

#include "rs/flow.h"

/* The `on_next` that weir_reader_open sets. */
bool weir__reader_hold(weir_input *input, const void *items, size_t n);

#endif
