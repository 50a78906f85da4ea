#include "lib/thread.h"

#include <signal.h>
#include <stdio.h>

#include "lib/alloc.h"
#include "lib/fiber/stack.h"
#include "lib/loop.h"

/* The default is as little as 128 KiB on some systems, too small for WEIR_MAX_DEPTH. */
#define THREAD_STACK ((size_t)16 << 20)

__thread struct weir__thread weir__this;

static pthread_key_t exit_key;
static bool have_exit_key;

static void release_at_exit(void *unused) {
    (void)unused;
    weir__thread_release();
}

/* The child of a fork must not share the parent's poller, and belongs to no executor. */
static void forget_own_loop(void) {
    weir__this.own_loop = NULL;
    weir__this.executor = NULL;
    weir__this.job = NULL;
}

__attribute__((constructor)) static void init(void) {
    have_exit_key = pthread_key_create(&exit_key, release_at_exit) == 0;
    pthread_atfork(NULL, NULL, forget_own_loop);
}

void weir__thread_enroll(void) {
    if (weir__this.enrolled)
        return;
    if (have_exit_key)
        pthread_setspecific(exit_key, &weir__this);
    weir__blocks_enable();
}

void weir__thread_release(void) {
    weir_loop *loop = weir__this.own_loop;
    weir__this.own_loop = NULL;
    weir_loop_free(loop);
    weir_error_unref(weir__this.error);
    weir__this.error = NULL;
    weir__stacks_flush();
    weir__blocks_flush();
}

/* Signals that report a fault stay open: blocked, they would kill without running a handler. */
static void block_async_signals(sigset_t *before) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, before);
}

struct launch {
    void *(*main)(void *);
    void *arg;
    char name[16];
};

static void *launch(void *arg) {
    struct launch plan = *(struct launch *)arg;
    weir__free(arg, sizeof plan);
    pthread_setname_np(pthread_self(), plan.name);
    return plan.main(plan.arg);
}

int weir__thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *arg) {
    struct launch *plan = weir__alloc(sizeof *plan);
    if (!plan)
        return weir__no_memory();
    *plan = (struct launch){.main = main, .arg = arg};
    (void)snprintf(plan->name, sizeof plan->name, "%s", name);

    pthread_attr_t attributes;
    sigset_t before;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    block_async_signals(&before);
    int code = -pthread_create(thread, &attributes, launch, plan);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (code == 0)
        return 0;
    weir__free(plan, sizeof *plan);
    return weir_fail(code, "start a thread for %s: %s", name, weir_strerror(code));
}

int weir__may_block(const char *what) {
    if (weir__this.loop)
        return weir_fail(WEIR_EDEADLK, "%s would block a running loop; await from a fiber instead",
                         what);
    if (weir__this.executor)
        return weir_fail(WEIR_EDEADLK, "%s cannot be called from an executor's job", what);
    return 0;
}
