/* Dataflow variables, mailboxes, rendezvous and semaphores. */
#include "tests/conformance/language.h"

static int declare_dfv(struct term term, struct binding *binding, weir_loop *loop) {
    (void)term, (void)loop;
    return (binding->dfv = weir_dfv_new(NUMBER)) ? 0 : WEIR_ENOMEM;
}

static int declare_mbx(struct term term, struct binding *binding, weir_loop *loop) {
    (void)term, (void)loop;
    return (binding->mbx = weir_mbx_new(NUMBER)) ? 0 : WEIR_ENOMEM;
}

static int declare_rdv(struct term term, struct binding *binding, weir_loop *loop) {
    (void)term, (void)loop;
    return (binding->rdv = weir_rdv_new(NUMBER)) ? 0 : WEIR_ENOMEM;
}

static int declare_sem(struct term term, struct binding *binding, weir_loop *loop) {
    (void)loop;
    return (binding->sem = weir_sem_new((size_t)literal(term, 1))) ? 0 : WEIR_ENOMEM;
}

const struct form port_declarations[] = {
    {"dfv", {NAME}, .declare = declare_dfv, .declares = DFV},
    {"mbx", {NAME}, .declare = declare_mbx, .declares = MBX},
    {"rdv", {NAME}, .declare = declare_rdv, .declares = RDV},
    {"sem", {NAME, INTEGER}, .declare = declare_sem, .declares = SEM},
    {0},
};

static weir_task *make_deref(struct term term) {
    return weir_dfv_deref(named(term, 0)->dfv);
}

static int run_assign(weir_proc *p, void *ctx, void *out) {
    struct term term = kept(ctx);
    int result = weir_dfv_assign(named(term, 0)->dfv, &(int64_t){value_at(term, 1)});
    return result < 0 ? result : weir_await(p, make_deref(term), out);
}

static int post(void *ctx, void *out) {
    *(int64_t *)out = 0;
    return weir_mbx_post(named(kept(ctx), 0)->mbx, &(int64_t){value_at(kept(ctx), 1)});
}

static weir_task *make_post(struct term term) {
    return weir_call(NUMBER, post, keep(term));
}

static weir_task *make_fetch(struct term term) {
    return weir_mbx_fetch(named(term, 0)->mbx);
}

static weir_task *make_give(struct term term) {
    return then_zero(weir_rdv_give(named(term, 0)->rdv, &(int64_t){value_at(term, 1)}));
}

static weir_task *make_take(struct term term) {
    return weir_rdv_take(named(term, 0)->rdv);
}

static weir_task *make_acquire(struct term term) {
    return then_zero(weir_sem_acquire(named(term, 0)->sem));
}

static int release(void *sem, void *out) {
    *(int64_t *)out = 0;
    return weir_sem_release(sem);
}

static weir_task *make_release(struct term term) {
    return weir_call(NUMBER, release, named(term, 0)->sem);
}

static weir_task *make_holding(struct term term) {
    return weir_holding(named(term, 0)->sem, make_task(operand(term, 1)));
}

const struct form port_forms[] = {
    {"assign", {DFV, PURE}, .process = run_assign}, {"deref", {DFV}, .task = make_deref},
    {"post", {MBX, PURE}, .task = make_post},       {"fetch", {MBX}, .task = make_fetch},
    {"give", {RDV, PURE}, .task = make_give},       {"take", {RDV}, .task = make_take},
    {"acquire", {SEM}, .task = make_acquire},       {"release", {SEM}, .task = make_release},
    {"holding", {SEM, TASK}, .task = make_holding}, {0},
};
