/*
 * The flow's side of weir_ap: a queue of offers. An emitted value is never copied: its fiber is
 * parked until the consumer has been lent it, or the flow has closed.
 *
 * on-the-spot: if the consumer takes items at any time, and would have the next turn anyway, it is
 *              handed the value with no offer and no turn.
 */
#include "flows/ap/ap.h"

enum {
    SHALLOW = 32
};

struct ap_flow {
    weir_desc desc;
    weir_ap_fn *body;
};

struct offer {
    weir_list place;
    const void *item;
    weir_node *branch;
    bool taken;
};

void weir__ap_offer_failure(struct weir__ap *ap, weir_error *error) {
    weir_node *node = &ap->node;
    if (!ap->failure && !node->dismissing) {
        ap->failure = error;
        list_insert(&ap->offers, &ap->failure_place);
        announce(node);
    } else if (list_linked(&ap->failure_place)) {
        weir__error_merge(&ap->failure, error);
    } else if (error == ap->failure) {
        weir_error_unref(error); /* on its way up through the forks */
    } else {
        weir__error_discard(error);
    }
}

static int run_body(weir_proc *p, void *ctx, void *out) {
    struct weir__ap *ap = p->ap = ctx;
    (void)out;
    return DESC_OF(&ap->node, struct ap_flow)->body(p, ap->node.desc->ctx);
}

static void on_body_end(weir_waiter *body) {
    if (body->error)
        weir__ap_offer_failure((struct weir__ap *)body->link.owner, body->error);
}

static void ap_start(weir_node *node) {
    struct weir__ap *ap = (struct weir__ap *)node;
    list_init(&ap->offers);
    list_init(&ap->stalled);
    ap->body.on_end = on_body_end;
    if (weir_begin_made(node, &ap->body, weir_sp(&weir_void_type, run_body, ap), &weir_void_type,
                        ap))
        on_body_end(&ap->body);
}

static weir_state ap_state(const weir_node *node) {
    if (!list_empty(&((const struct weir__ap *)node)->offers))
        return WEIR_MORE;
    return node->children ? WEIR_WAIT : WEIR_DONE;
}

static weir_state ap_pull(weir_node *node) {
    struct weir__ap *ap = (struct weir__ap *)node;
    if (consumer_of(node)->standing)
        ap->direct = per_item_for(node);
    for (weir_list *place; node->demand && !node->failure && (place = list_pop(&ap->offers));) {
        if (place == &ap->failure_place) {
            weir_node_fail(node, weir_error_ref(ap->failure));
            break;
        }
        struct offer *offer = (struct offer *)place;
        offer->taken = true;
        schedule(offer->branch);
        weir_deliver(node, offer->item, 1);
    }
    return ap_state(node);
}

static void ap_close(weir_node *node) {
    struct weir__ap *ap = (struct weir__ap *)node;
    if (list_leave(&ap->failure_place))
        weir__error_discard(weir_error_ref(ap->failure));
    for (weir_list *place; (place = list_pop(&ap->offers));)
        schedule(((struct offer *)place)->branch);
    for (weir_list *place; (place = list_pop(&ap->stalled));)
        schedule(((struct stall *)place)->node);
}

static void ap_destroy(weir_node *node) {
    weir_error_unref(((struct weir__ap *)node)->failure);
}

static const weir_kind ap_kind = {.size = sizeof(struct weir__ap),
                                  .start = ap_start,
                                  .destroy = ap_destroy,
                                  .pull = ap_pull,
                                  .state = ap_state,
                                  .close = ap_close};

weir_flow *weir_ap(const weir_type *type, weir_ap_fn *body, void *ctx) {
    struct ap_flow draft = {{DRAFT(ap_kind, "weir_ap", type), .ctx = ctx}, body};
    weir_need(&draft.desc, body, "a body");
    return weir_flow_new(&draft.desc, sizeof draft);
}

int weir__ap_check(const weir_proc *p, const char *name) {
    int result = proc_check(p, name);
    if (result == 0 && unlikely(!p->ap))
        return weir_fail(WEIR_EINVAL, "%s: called outside the body and branches of a weir_ap",
                         name);
    return result;
}

static bool can_hand_over(const struct weir__ap *ap) {
    return ap->direct.consumer && list_empty(&ap->offers) && !loop_has_work(ap->node.loop);
}

static void hand_over(void *arg) {
    struct offer *offer = arg;
    offer->taken = true;
    per_item_deliver(&((weir_proc *)offer->branch)->ap->direct, offer->item);
}

static void await_taker(weir_proc *p, struct offer *offer) {
    struct weir__ap *ap = p->ap;
    list_insert(&ap->offers, &offer->place);
    /* A mark travels through every stage after this one, which a small stack might not hold. */
    if (ap->node.depth < SHALLOW)
        announce(&ap->node);
    else
        schedule(&ap->node);
    while (list_linked(&offer->place))
        weir__proc_park(p);
}

int weir_emit_sized(weir_proc *p, const void *item, size_t size) {
    int result = weir__ap_check(p, "weir_emit");
    if (unlikely(result < 0))
        return result;
    struct weir__ap *ap = p->ap;
    const weir_type *type = ap->node.desc->type;
    if (unlikely(type->size && (!item || (size != type->size && size != WEIR_UNSIZED))))
        return weir_fail(WEIR_ETYPE, "weir_emit: needs a %s, of %zu bytes", type->name, type->size);
    bool is_overdue = p->node.cancelled && p->has_emitted;
    struct offer offer = {.item = item ? item : ap, .branch = &p->node};
    p->has_emitted = true;
    if (ap->node.closing) {
        proc_pace(p);
    } else if (can_hand_over(ap)) {
        weir_on_thread_stack(hand_over, &offer);
        proc_pace(p);
    } else {
        await_taker(p, &offer);
    }
    return offer.taken && !is_overdue ? 0 : weir_throw(CANCELLED);
}
