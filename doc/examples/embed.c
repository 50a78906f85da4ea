/*
 * embed: a pipeline inside a program that has its own epoll loop.
 *
 * The sensor stands for a library that calls back on its own thread, and can be paused. It is much
 * faster than the pipeline, which pauses it rather than drop readings or let them pile up.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <weir/weir.h>

enum {
    READINGS = 5000,
    PER_REPORT = 1000
};

struct sensor {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool paused;
    unsigned pauses;
    weir_inlet *inlet;
};

static void set_paused(struct sensor *sensor, bool paused) {
    pthread_mutex_lock(&sensor->lock);
    sensor->paused = paused;
    sensor->pauses += paused;
    pthread_cond_signal(&sensor->changed);
    pthread_mutex_unlock(&sensor->lock);
}

static void *measure(void *ctx) {
    struct sensor *sensor = ctx;
    for (int64_t n = 1; n <= READINGS && weir_push(sensor->inlet, &n) == 0; n++) {
        pthread_mutex_lock(&sensor->lock);
        while (sensor->paused)
            pthread_cond_wait(&sensor->changed, &sensor->lock);
        pthread_mutex_unlock(&sensor->lock);
    }
    weir_push_end(sensor->inlet, 0);
    return NULL;
}

static int start_sensor(void *ctx, weir_inlet *inlet, void **subscription) {
    struct sensor *sensor = ctx;
    (void)subscription;
    sensor->inlet = inlet;
    return -pthread_create(&sensor->thread, NULL, measure, sensor);
}

static void pause_sensor(void *sensor, void *subscription) {
    (void)subscription;
    set_paused(sensor, true);
}

static void resume_sensor(void *sensor, void *subscription) {
    (void)subscription;
    set_paused(sensor, false);
}

static void stop_sensor(void *ctx, void *subscription) {
    struct sensor *sensor = ctx;
    resume_sensor(sensor, subscription); /* its next push fails, and it ends */
    pthread_join(sensor->thread, NULL);
}

static int report(void *ctx, const void *item) {
    const weir_vec *batch = item;
    const int64_t *readings = batch->items;
    int64_t sum = 0;
    (void)ctx;
    for (size_t i = 0; i < batch->count; i++)
        sum += readings[i];
    printf("%zu readings, sum %" PRId64 "\n", batch->count, sum);
    return 0;
}

static weir_task *monitor(struct sensor *sensor) {
    static const weir_observer observer = {.subscribe = start_sensor,
                                           .unsubscribe = stop_sensor,
                                           .overflow = WEIR_OVERFLOW_PAUSE,
                                           .pause = pause_sensor,
                                           .resume = resume_sensor,
                                           .capacity = 256};
    weir_flow *f = weir_partition(weir_observe(&weir_i64_type, &observer, sensor), PER_REPORT);
    return weir_for_each(weir_rate_limit(f, weir_millis(20), 1), report, NULL);
}

static void keep_error(void *kept, const weir_error *error, const void *value) {
    (void)value;
    *(weir_error **)kept = weir_error_ref(error);
}

/* The program's own loop, which would watch its other descriptors too. */
static int run_host(weir_loop *loop) {
    int fd = weir_loop_fd(loop);
    if (fd < 0)
        return fd;
    struct epoll_event event = {.events = EPOLLIN};
    int result, epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) < 0)
        return weir_fail(-errno, "epoll: %s", weir_strerror(-errno));
    while ((result = weir_loop_step(loop)) > 0)
        epoll_wait(epoll, &event, 1, weir_loop_timeout(loop));
    close(epoll);
    return result;
}

int main(void) {
    struct sensor sensor = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    weir_error *error = NULL;
    weir_loop *loop = weir_loop_new();
    bool failed = weir_start(loop, monitor(&sensor), keep_error, &error, NULL) < 0 ||
                  run_host(loop) < 0 || weir_throw(weir_error_ref(error)) < 0;
    if (failed)
        (void)fprintf(stderr, "embed: %s\n", weir_error_message());
    else
        printf("the sensor was paused %u times\n", sensor.pauses);
    weir_loop_free(loop);
    weir_error_unref(error);
    return failed;
}
