/* What a resource may ask of the pool that is acquiring it. */
#ifndef WEIR_FLOWS_POOL_HOME_H
#define WEIR_FLOWS_POOL_HOME_H

#include <weir/node.h>

/* The home of the pool for which `node` is making an instance; NULL if it is not. */
weir_loop *weir__pool_home_above(const weir_node *node);

#endif
