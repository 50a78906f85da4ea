#include "lib/task/wait.h"

static void end(weir_node *node, weir_error *error) {
    const struct wait *wait = &((struct wait_node *)node)->wait;
    wait->waiter->lender = wait->ticket ? node->desc : NULL;
    wait->waiter->ticket = wait->ticket;
    weir_end(node, error);
}

void weir__wait_start(weir_node *node) {
    struct wait *wait = &((struct wait_node *)node)->wait;
    wait_init(wait, node, (weir_waiter *)node->parent, weir_scratch(node));
    if (wait_kind_of(node->desc)->begin(node->desc, wait))
        end(node, wait->waiter->error);
}

void weir__wait_step(weir_node *node) {
    end(node, wait_finish(node->desc, &((struct wait_node *)node)->wait));
}

void weir__wait_cancel(weir_node *node) {
    wait_kind_of(node->desc)->cancel(node->desc, &((struct wait_node *)node)->wait);
}
