/*
 * mbx and rdv, which differ only in whether whoever brings an item waits until it is taken.
 *
 * Each take has a ticket. An item that is given back goes before all that were never taken, and
 * among the others by its ticket, so that losers returning in any order restore the first one.
 */
#include "lib/port/port.h"

#define NEVER_TAKEN UINT64_MAX

struct item {
    weir_list place;
    uint64_t ticket;
    struct port_wait *giver; /* whose scratch this is; NULL if it is an allocation of its own */
    _Alignas(WEIR_MAX_ALIGN) char value[];
};

static size_t item_size(const weir_type *type) {
    return sizeof(struct item) + type->size;
}

static struct item *item_at(weir_list *place) {
    return WEIR_CONTAINER(place, struct item, place);
}

/* Move the value to the first taker, or else queue the item. @return Whether it was taken. */
static ALWAYS_INLINE bool offer(struct port *port, struct item *item) {
    size_t size = port->take.type->size;
    take_lock(&port->lock);
    struct port_wait *taker = port_next_taker(port);
    if (taker) {
        port_lend(port, &taker->node);
    } else {
        weir_list *before = item->ticket == NEVER_TAKEN ? &port->items : port->items.next;
        while (before != &port->items && item_at(before)->ticket < item->ticket)
            before = before->next;
        if (item->giver)
            weir_wakeup_expect(&item->giver->served, &item->giver->node);
        list_insert(before, &item->place);
    }
    drop_lock(&port->lock);
    if (taker) {
        move_value(weir_out(&taker->node), item->value, size);
        weir_wake(&taker->served);
    }
    return taker;
}

void weir__port_unpack(struct port *port, weir_list *place, void *out) {
    struct item *item = item_at(place);
    move_value(out, item->value, port->take.type->size);
    if (item->giver)
        weir_wake(&item->giver->served);
    else
        weir__free(item, item_size(port->take.type));
}

static void take_start(weir_node *node) {
    struct port *port = port_of(node->desc);
    take_lock(&port->lock);
    weir_list *place = list_pop(&port->items);
    if (place)
        port_lend(port, node);
    else
        port_enlist_taker(port, node);
    drop_lock(&port->lock);
    if (!place)
        return;
    weir__port_unpack(port, place, weir_out(node));
    weir_end(node, NULL);
}

/* Copies `value` if it has never been taken, and otherwise moves it. */
static int post(struct port *port, const void *value, uint64_t ticket) {
    const weir_type *type = port->take.type;
    struct item *item = weir__alloc(item_size(type));
    if (!item)
        return weir__no_memory();
    *item = (struct item){.ticket = ticket};
    int result = 0;
    if (ticket == NEVER_TAKEN)
        result = type_copy(type, item->value, value, 1);
    else
        move_value(item->value, value, type->size);
    if (result < 0 || offer(port, item))
        weir__free(item, item_size(type));
    return result < 0 ? result : 0;
}

int weir__port_give_back(const weir_waiter *waiter) {
    return post(port_of(waiter->lender), waiter->out, waiter->ticket);
}

void weir__port_drop_items(weir_desc *desc) {
    for (weir_list *place; (place = list_pop(&port_of(desc)->items));) {
        type_drop(desc->type, item_at(place)->value, 1);
        weir__free(item_at(place), item_size(desc->type));
    }
}

static const weir_kind take_kind = {.size = sizeof(struct port_wait),
                                    .start = take_start,
                                    .step = weir__port_end_wait,
                                    .cancel = weir__port_cancel_taker,
                                    .release = weir__port_drop_items,
                                    .give_back = weir__port_give_back};

weir_mbx *weir_mbx_new(const weir_type *type) {
    return (weir_mbx *)weir__port_new(&take_kind, "weir_mbx", type, sizeof(struct port), 0);
}

DEFINE_COUNTING(weir_mbx)

int weir_mbx_post(weir_mbx *mbx, const void *value) {
    struct port *port = (struct port *)mbx;
    if (!port || (!value && port->take.type->size))
        return weir__port_refuse("weir_mbx_post");
    return post(port, value, NEVER_TAKEN);
}

weir_task *weir_mbx_fetch(weir_mbx *mbx) {
    return weir__port_take(mbx, "weir_mbx_fetch");
}

weir_rdv *weir_rdv_new(const weir_type *type) {
    return (weir_rdv *)weir__port_new(&take_kind, "weir_rdv", type, sizeof(struct port), 0);
}

DEFINE_COUNTING(weir_rdv)

weir_task *weir_rdv_take(weir_rdv *rdv) {
    return weir__port_take(rdv, "weir_rdv_take");
}

static void give_start(weir_node *node) {
    const weir_desc *desc = node->desc;
    struct item *item = weir_scratch(node);
    *item = (struct item){.ticket = NEVER_TAKEN, .giver = (struct port_wait *)node};
    int result = type_copy(desc->value_type, item->value, desc->value, 1);
    if (result < 0 || offer(port_of(desc_input(desc, 0)), item))
        weir_end(node, weir__outcome(result));
}

static void give_cancel(weir_node *node) {
    weir__port_withdraw(port_of(desc_input(node->desc, 0)), (struct port_wait *)node,
                        &((struct item *)weir_scratch(node))->place);
}

static void give_step(weir_node *node) {
    if (((struct port_wait *)node)->withdrawn)
        type_drop(node->desc->value_type, ((struct item *)weir_scratch(node))->value, 1);
    weir__port_end_wait(node);
}

static const weir_kind give_kind = {.size = sizeof(struct port_wait),
                                    .start = give_start,
                                    .step = give_step,
                                    .cancel = give_cancel};

weir_task *weir_rdv_give(weir_rdv *rdv, const void *value) {
    weir_task *port = weir__port_take(rdv, "weir_rdv_give");
    const weir_type *type = port->desc.type;
    weir_desc draft = {DRAFT(give_kind, "weir_rdv_give", &weir_void_type), OVER(port),
                       KEEPING(type, value), .scratch = item_size(type),
                       .traits = leaf_if_plain(type)};
    return weir_task_new(&draft, sizeof draft);
}
