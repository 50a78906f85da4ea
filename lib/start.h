/* Tasks that are started on a loop from outside its tree. */
#ifndef WEIR_LIB_START_H
#define WEIR_LIB_START_H

#include <weir/loop.h>

/* weir_run, under another name and allowed on an executor's thread. */
int weir__run(weir_loop *loop, weir_task *task, void *out, size_t out_size, const char *name);

/* On the loop's thread: cancel what weir_start started there, and run until all has ended. */
void weir__loop_drain(weir_loop *loop);

/* Make sure that a thread will run `loop`, if it is a worker. 0 or a failure. */
int weir__worker_ensure(weir_loop *loop);

/* The roots from weir_start on all workers. They can start each other, so shutting down counts. */
extern size_t weir__worker_roots;

/* On the loop's thread: cancel what weir_start started there. */
void weir__loop_cancel_started(weir_loop *loop);

#endif
