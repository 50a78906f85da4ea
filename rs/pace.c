/*
 * The first round of a turn is not timed, since most turns have only one. The batch starts at a
 * single item, because nothing is known yet of what the callbacks cost.
 */
#include "rs/flow.h"

enum {
    DEFAULT_MOST = 1024
};

bool weir_pace_next(weir_pace *pace, weir_node *node) {
    if (pace->rounds++ == 0) {
        pace->batch += !pace->batch;
        return true;
    }
    weir_duration now = weir__effort(node->loop), took = now - pace->last;
    pace->last = now;
    if (pace->rounds == 2) {
        pace->began = now;
        return true;
    }
    if (took < TIME_SLICE / 4)
        pace->batch = min_size(pace->batch * 4, pace->most ? pace->most : DEFAULT_MOST);
    else if (took > TIME_SLICE - TIME_SLICE / 8)
        pace->batch = max_size(1, pace->batch / (took / TIME_SLICE + 2));
    if (now - pace->began < TIME_SLICE)
        return true;
    loop_overran(node->loop);
    schedule(node);
    return false;
}
