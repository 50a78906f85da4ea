/* What weir keeps for each thread, and the threads that it starts itself. */
#ifndef WEIR_LIB_THREAD_H
#define WEIR_LIB_THREAD_H

#include <pthread.h>

#include <weir/error.h>
#include <weir/executor.h>

enum {
    BLOCK_STEP = 32,
    BLOCK_CLASSES = 17
};

/* Freed blocks of one size, linked through their first word. */
struct block_cache {
    void *first;
    size_t room;
};

/* Small, so that it fits the static TLS that a dlopen'ed library may use. */
struct weir__thread {
    weir_loop *loop;         /* the one being run */
    weir_proc *fiber;        /* the one whose body is running */
    weir_error *error;       /* the current error; a fiber swaps its own in */
    weir_executor *executor; /* the one that this thread belongs to */
    weir_job *job;           /* and the job that it is running */
    weir_loop *own_loop;     /* for weir_run, kept between runs */
    struct weir_desc **dead; /* while a description is being freed: those that are next */
    struct weir__stack *stacks;
    size_t stack_count;
    ptrdiff_t blocks_out;   /* taken from the allocator, less those given back */
    unsigned reserve_share; /* an enum reserve_share, for what it is doing just now */
    bool enrolled;
    bool uses_reserve; /* so its caches are closed */
    struct block_cache blocks[BLOCK_CLASSES];
};

extern __thread struct weir__thread weir__this __attribute__((tls_model("initial-exec")));

/* Arrange for weir__thread_release when this thread exits. Call before keeping anything. */
void weir__thread_enroll(void);

/* Free all that is kept for this thread. */
void weir__thread_release(void);

/* Start a named thread with asynchronous signals blocked. 0 or a failure. */
int weir__thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *arg);

/* 0 if this thread may block on weir; otherwise a failure that names `what`. */
int weir__may_block(const char *what);

#endif
