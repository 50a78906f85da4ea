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
    struct wait *giver; /* whose scratch this is; NULL if it is an allocation of its own */
    _Alignas(WEIR_MAX_ALIGN) char value[];
};

_Static_assert(sizeof(struct item) + WAIT_VALUE <= WAIT_SCRATCH, "an item fits a fiber's scratch");

static size_t item_size(const weir_type *type) {
    return sizeof(struct item) + type->size;
}

static struct item *item_at(weir_list *place) {
    return WEIR_CONTAINER(place, struct item, place);
}

/* Under the lock: if a taker waits, release the lock and move `value` to that. */
static ALWAYS_INLINE bool hand_over(struct port *port, const void *value) {
    struct wait *taker = port_next_taker(port);
    if (!taker)
        return false;
    port_lend(port, taker);
    drop_lock(&port->lock);
    move_value(taker->out, value, port->take.type->size);
    wake(&taker->served);
    return true;
}

/* Move the value to the first taker, or else queue the item. @return Whether it was taken. */
static ALWAYS_INLINE bool offer(struct port *port, struct item *item, struct wait *giver,
                                uint64_t ticket) {
    take_lock(&port->lock);
    if (hand_over(port, item->value))
        return true;
    weir_list *before = ticket == NEVER_TAKEN ? &port->items : port->items.next;
    while (before != &port->items && item_at(before)->ticket < ticket)
        before = before->next;
    item->ticket = ticket;
    if ((item->giver = giver))
        wait_enlist(giver, before, &item->place);
    else
        list_insert(before, &item->place);
    drop_lock(&port->lock);
    return false;
}

static ALWAYS_INLINE void unpack(struct port *port, weir_list *place, void *out) {
    struct item *item = item_at(place);
    move_value(out, item->value, port->take.type->size);
    if (item->giver)
        wake(&item->giver->served);
    else
        weir__free(item, item_size(port->take.type));
}

void weir__port_unpack(struct port *port, weir_list *place, void *out) {
    unpack(port, place, out);
}

static bool take_begin(const weir_desc *desc, struct wait *wait) {
    struct port *port = port_of(desc);
    take_lock(&port->lock);
    weir_list *place = list_pop(&port->items);
    if (place)
        port_lend(port, wait);
    else
        port_enlist_taker(port, wait);
    drop_lock(&port->lock);
    if (place)
        unpack(port, place, wait->out);
    return place;
}

/* Copies `value` if it has never been taken, and otherwise moves it. */
static int post(struct port *port, const void *value, uint64_t ticket) {
    const weir_type *type = port->take.type;
    struct item *item = weir__alloc(item_size(type));
    if (!item)
        return weir__no_memory();
    int result = 0;
    if (ticket == NEVER_TAKEN)
        result = type_copy(type, item->value, value, 1);
    else
        move_value(item->value, value, type->size);
    if (result < 0 || offer(port, item, NULL, ticket))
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

static const struct wait_kind take_kind = {
    {WAIT_TASK, .release = weir__port_drop_items, .give_back = weir__port_give_back},
    take_begin,
    .cancel = weir__port_cancel_taker};

weir_mbx *weir_mbx_new(const weir_type *type) {
    return (weir_mbx *)weir__port_new(&take_kind.task, "weir_mbx", type, sizeof(struct port), 0);
}

DEFINE_COUNTING(weir_mbx)

int weir_mbx_post(weir_mbx *mbx, const void *value) {
    struct port *port = (struct port *)mbx;
    if (!port || (!value && port->take.type->size))
        return weir__port_refuse("weir_mbx_post");
    return post(port, value, NEVER_TAKEN);
}

weir_task *weir_mbx_fetch(weir_mbx *mbx) {
    return port_take(mbx, "weir_mbx_fetch");
}

weir_rdv *weir_rdv_new(const weir_type *type) {
    return (weir_rdv *)weir__port_new(&take_kind.task, "weir_rdv", type, sizeof(struct port), 0);
}

DEFINE_COUNTING(weir_rdv)

weir_task *weir_rdv_take(weir_rdv *rdv) {
    return port_take(rdv, "weir_rdv_take");
}

static bool give_begin(const weir_desc *desc, struct wait *wait) {
    struct item *item = wait->scratch;
    int result = type_copy(desc->value_type, item->value, desc->value, 1);
    if (unlikely(result < 0))
        wait->waiter->error = weir_catch(result);
    return result < 0 || offer(port_of(desc_input(desc, 0)), item, wait, NEVER_TAKEN);
}

static void give_cancel(const weir_desc *desc, struct wait *wait) {
    weir__port_withdraw(port_of(desc_input(desc, 0)), wait, &((struct item *)wait->scratch)->place);
}

static weir_error *give_finish(const weir_desc *desc, struct wait *wait) {
    if (likely(!wait->withdrawn))
        return NULL;
    type_drop(desc->value_type, ((struct item *)wait->scratch)->value, 1);
    return CANCELLED;
}

static const struct wait_kind give_kind = {{WAIT_TASK}, give_begin, give_cancel, give_finish};

weir_task *weir_rdv_give(weir_rdv *rdv, const void *value) {
    return port_give(rdv, &give_kind.task, "weir_rdv_give", value, sizeof(struct item));
}
