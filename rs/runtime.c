/* What a bridge to another runtime needs to know of the thread that it is called on. */
#include <weir/bridge.h>

#include "lib/fiber/proc.h"

void weir_on_thread_stack(void (*fn)(void *arg), void *arg) {
    weir__on_thread_stack(fn, arg);
}

weir_job *weir_job_current(void) {
    return weir__this.job;
}

int weir_error_current(void) {
    return weir_error_code(weir__this.error);
}
