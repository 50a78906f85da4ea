#include <sys/stat.h>

#include "lib/loop.h"

#define PATIENCE WEIR_SECOND

struct question {
    census_fn *fn;
    void *ctx;
    bool is_answered;
};

/* Held for a whole census, so no loop is freed during one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static weir_list loops = {&loops, &loops};
static uint64_t loops_made;
static int runners;

static weir_loop *loop_at(const weir_list *place) {
    return WEIR_CONTAINER(place, weir_loop, census.place);
}

static void lock_census(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_census(void) {
    pthread_mutex_unlock(&lock);
}

/* The child of a fork has none of the parent's threads, and may not touch its loops. */
static void unlock_in_child(void) {
    while (list_pop(&loops))
        continue;
    runners = 0;
    unlock_census();
}

/* Early, so that this handler runs in the child before those that make its loops anew. */
__attribute__((constructor(101))) static void init(void) {
    pthread_atfork(lock_census, unlock_census, unlock_in_child);
}

static void answer(weir_loop *loop) {
    struct question *question = exchange(&loop->census.question, NULL);
    if (!question)
        return;
    question->fn(question->ctx, loop, false);
    store_release(&question->is_answered, true);
}

static void on_knock(weir_node *node) {
    (void)exchange(&node->loop->census.knocked, false);
    answer(node->loop);
}

void weir__census_add(weir_loop *loop) {
    loop->census.node = (weir_node){.run = on_knock, .loop = loop};
    lock_census();
    list_insert(&loops, &loop->census.place);
    loop->census.number = loop->worker ? 0 : ++loops_made;
    unlock_census();
}

void weir__census_remove(weir_loop *loop) {
    lock_census();
    list_leave(&loop->census.place);
    unlock_census();
}

static bool borrow(weir_loop *loop) {
    return __atomic_compare_exchange_n(&loop->occupied, &(uint32_t){VACANT}, BORROWED, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

/* Whether it was answered. If not, the loop has been left, or its thread is held up. */
static bool ask(weir_loop *loop, struct question *question, weir_duration deadline) {
    struct census_entry *entry = &loop->census;
    (void)exchange(&entry->question, question);
    if (!exchange(&entry->knocked, true)) {
        weir_wakeup_expect(&entry->knock, &entry->node);
        weir_wake(&entry->knock);
    }
    for (unsigned round = 0; !load_acquire(&question->is_answered); round++) {
        if ((load_relaxed(&loop->occupied) == VACANT || weir__clock() > deadline) &&
            exchange(&entry->question, NULL))
            return false;
        weir__back_off(round);
    }
    return true;
}

static void visit(weir_loop *loop, census_fn *fn, void *ctx) {
    weir_duration deadline = weir__clock() + PATIENCE;
    while (!borrow(loop)) {
        if (ask(loop, &(struct question){fn, ctx, false}, deadline))
            return;
        if (weir__clock() > deadline) {
            fn(ctx, loop, true);
            return;
        }
    }
    fn(ctx, loop, false);
    store_release(&loop->occupied, VACANT);
}

/* A loop that waits for another's census still answers it. */
void weir__census_take(census_fn *fn, void *ctx) {
    weir_loop *own = weir__this.loop;
    for (unsigned round = 0; pthread_mutex_trylock(&lock) != 0; round++) {
        if (own)
            answer(own);
        weir__back_off(round);
    }
    LIST_EACH(place, &loops) {
        if (own && loop_at(place) == own)
            fn(ctx, own, false);
        else
            visit(loop_at(place), fn, ctx);
    }
    unlock_census();
}

void weir__census_count_runner(int change) {
    __atomic_fetch_add(&runners, change, __ATOMIC_SEQ_CST);
}

struct tally {
    uint64_t dormant, history;
    bool has_jobs; /* of a loop that no one is running */
};

/* Mail is read only after `dormancy` has moved on, so a loop that has been woken shows one or the other. */
static struct tally count_dormant(void) {
    struct tally tally = {0};
    LIST_EACH(place, &loops) {
        weir_loop *loop = loop_at(place);
        bool has_mail = inbox_has_mail(&loop->inbox);
        full_fence();
        uint32_t dormancy = load_acquire(&loop->census.dormancy);
        tally.dormant += !has_mail && dormancy % 2;
        tally.history += dormancy;
        if (borrow(loop)) {
            tally.has_jobs |= loop->jobs > 0;
            store_release(&loop->occupied, VACANT);
        }
    }
    return tally;
}

/*
 * If no loop has stirred between two counts, they were all dormant when the threads were counted. No
 * loop has a job out, so the runners have none. A runner is counted only while it exists; and one that
 * is about to exit must not stand in for a stranger, so their number must not have changed either.
 */
bool weir__census_is_deadlock(void) {
    struct stat threads;

    if (pthread_mutex_trylock(&lock) != 0)
        return false;
    struct tally before = count_dormant();
    int idle = load_acquire(&runners);
    bool is_counted = stat("/proc/self/task", &threads) == 0;
    full_fence();
    struct tally after = count_dormant();
    unlock_census();
    return is_counted && !before.has_jobs && !after.has_jobs && before.dormant == after.dormant &&
           before.history == after.history && idle == load_acquire(&runners) &&
           threads.st_nlink - 2 == after.dormant + (uint64_t)idle;
}
