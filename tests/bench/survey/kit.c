/* The sources, callbacks and plain loops that many cases use. */
#include <err.h>
#include <pthread.h>

#include "survey.h"

int must(int result) {
    if (result < 0)
        errx(1, "%s", weir_error_message());
    return result;
}

long must_sys(long result) {
    if (result < 0)
        err(1, "a system call failed");
    return result;
}

void *must_have(void *made) {
    if (!made)
        err(1, "could not make what a case needs (%s)", weir_error_message());
    return made;
}

weir_flow *numbers(size_t n) {
    return weir_range(0, (int64_t)n);
}

struct counter {
    uint64_t next, end;
};

static int count_up(void *ctx, void *state, void *out) {
    struct counter *counter = state;
    return counter->next == counter->end ? WEIR_STOP : give(out, counter->next++);
}

weir_flow *generated(size_t n) {
    static const weir_type counter_type = WEIR_PLAIN(struct counter);
    return weir_generate(NUMBER, &counter_type, &(struct counter){0, n}, count_up, NULL);
}

weir_task *constant(uint64_t x) {
    return weir_value(NUMBER, &x);
}

weir_task *suspended(uint64_t x) {
    return weir_seq(weir_sleep(0), constant(x));
}

weir_task *summing(weir_flow *in) {
    return weir_reduce(in, NUMBER, NULL, add, NULL);
}

uint64_t value_of(weir_task *task) {
    uint64_t value;
    must(weir_run(task, &value));
    return value;
}

uint64_t virtual_value_of(weir_task *task) {
    uint64_t value;
    weir_loop *loop = must_have(weir_loop_new_virtual(0));
    must(weir_loop_run(loop, task, &value));
    must(weir_loop_free(loop));
    return value;
}

uint64_t sum_of(weir_flow *in) {
    return value_of(summing(in));
}

uint64_t sum_of_vecs(weir_flow *vecs) {
    return value_of(weir_reduce(vecs, NUMBER, NULL, add_vec, NULL));
}

uint64_t value_beside(weir_task *first, weir_task *second) {
    second = weir_seq(second, constant(0));
    return value_of(weir_join(WEIR_TASKS(first, second), NUMBER, add_values, NULL));
}

struct series {
    size_t n;
    weir_task *(*make)(uint64_t x);
};

static int await_each(weir_proc *p, void *ctx, void *out) {
    const struct series *series = ctx;
    uint64_t sum = 0;
    for (uint64_t x = 0; x < series->n; x++) {
        uint64_t value = 0;
        must(weir_await(p, series->make(x), (void *)&value));
        sum += value;
    }
    return give(out, sum);
}

weir_task *awaiting_each(size_t n, weir_task *(*make)(uint64_t x)) {
    struct series series = {n, make};
    return weir_capture(weir_sp(NUMBER, await_each, &series), sizeof series);
}

int triple(void *ctx, const void *in, void *out) {
    return give(out, 3 * number_at(in) + 1);
}

int same(void *ctx, const void *in, void *out) {
    return give(out, number_at(in));
}

int add(void *ctx, const void *item, void *acc) {
    return give(acc, number_at(acc) + number_at(item));
}

int add_to(void *sum, const void *item) {
    return add(NULL, item, sum);
}

int add_vec(void *ctx, const void *item, void *acc) {
    const weir_vec *vec = item;
    uint64_t sum = number_at(acc);
    for (size_t i = 0; i < vec->count; i++)
        sum += ((const uint64_t *)vec->items)[i];
    return give(acc, sum);
}

int add_values(void *ctx, const void *const *values, size_t count, void *out) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += number_at(values[i]);
    return give(out, sum);
}

weir_task *constant_of(void *ctx, const void *value) {
    return weir_value(NUMBER, value);
}

weir_task *suspended_of(void *ctx, const void *value) {
    return suspended(number_at(value));
}

weir_task *nothing_of(void *ctx, const void *value) {
    return weir_value(&weir_void_type, NULL);
}

weir_flow *just(void *ctx, const void *value) {
    return weir_array(NUMBER, value, 1);
}

weir_flow *numbers_of(void *ctx, const void *value) {
    return numbers(*(const size_t *)ctx);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

uint64_t plain_locked(size_t n) {
    static uint64_t ring[64];
    uint64_t sum = 0;
    for (uint64_t x = 0; x < n; x++) {
        pthread_mutex_lock(&lock);
        ring[x % 64] = x;
        pthread_mutex_unlock(&lock);
        escape(ring);
        pthread_mutex_lock(&lock);
        sum += ring[x % 64];
        pthread_mutex_unlock(&lock);
    }
    return sum;
}

struct table {
    pthread_cond_t turned;
    size_t n, moves;
    uint64_t sum;
};

/* Side 0 asks and side 1 answers. */
static void take_turns(struct table *table, size_t side) {
    pthread_mutex_lock(&lock);
    for (size_t x = 0; x < table->n; x++) {
        while (table->moves % 2 != side)
            pthread_cond_wait(&table->turned, &lock);
        table->sum += side * x;
        table->moves++;
        pthread_cond_signal(&table->turned);
    }
    pthread_mutex_unlock(&lock);
}

static void *answer(void *table) {
    take_turns(table, 1);
    return NULL;
}

uint64_t plain_hand_over(size_t n) {
    struct table table = {.turned = PTHREAD_COND_INITIALIZER, .n = n};
    pthread_t thread;
    must_sys(-pthread_create(&thread, NULL, answer, &table));
    take_turns(&table, 0);
    pthread_join(thread, NULL);
    return table.sum;
}
