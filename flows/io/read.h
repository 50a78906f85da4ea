#ifndef WEIR_FLOWS_IO_READ_H
#define WEIR_FLOWS_IO_READ_H

#include <weir/node.h>

/* The file that `flow` reads, looking through stages that have one input; NULL if there is none. */
const char *weir__file_behind(const weir_desc *flow);

#endif
