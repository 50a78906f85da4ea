/* The thread pool of libuv. */
#include <uv.h>

#include "peer.h"

enum {
    JOBS = 100000
};

struct sequence {
    uint64_t next, result, sum;
};

static void return_number(uv_work_t *job) {
    struct sequence *sequence = job->data;
    sequence->result = sequence->next;
}

static void add_and_go_on(uv_work_t *job, int status) {
    struct sequence *sequence = job->data;
    sequence->sum += sequence->result;
    if (status == 0 && ++sequence->next < JOBS)
        uv_queue_work(job->loop, job, return_number, add_and_go_on);
}

static uint64_t blk(void) {
    struct sequence sequence = {0};
    uv_work_t job = {.data = &sequence};
    uv_queue_work(uv_default_loop(), &job, return_number, add_and_go_on);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return sequence.sum;
}

const struct workload workloads[] = {
    {"blk", "libuv", JOBS, blk, NULL},
    {0},
};
