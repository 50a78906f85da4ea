/*
 * What depends on the fiber switch, as a TAP program that needs only weir, so that it can be
 * cross-built and run under an emulator or valgrind.
 */
#include <fenv.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/cases.h"

#define NOINLINE __attribute__((noinline))

enum {
    ROUNDS = 200,
    SMALL_STACK = 64 << 10
};

static weir_task *fiber(weir_sp_fn *body, void *ctx) {
    return weir_sp(&weir_void_type, body, ctx);
}

static weir_task *both(weir_task *a, weir_task *b) {
    return weir_join(WEIR_TASKS(a, b), &weir_void_type, NULL, NULL);
}

#if defined(__x86_64__)
#define INTEGERS(X) X(rbx) X(r12) X(r13) X(r14) X(r15)
#define FLOATS(X)
#elif defined(__aarch64__)
#define INTEGERS(X) X(x19) X(x20) X(x21) X(x22) X(x23) X(x24) X(x25) X(x26) X(x27) X(x28)
#define FLOATS(X) X(d8) X(d9) X(d10) X(d11) X(d12) X(d13) X(d14) X(d15)
#else
#define INTEGERS(X)
#define FLOATS(X)
#endif

/* The empty statements pin each value to its register on both sides of the switch. */
#define FILL_INTEGER(name)                                                                         \
    register long name __asm__(#name) = next++;                                                    \
    __asm__ volatile("" : "+r"(name));
#define FILL_FLOAT(name)                                                                           \
    register double name __asm__(#name) = (double)next++;                                          \
    __asm__ volatile("" : "+w"(name));
#define CHECK_INTEGER(name)                                                                        \
    __asm__ volatile("" : "+r"(name));                                                             \
    changed += name != next++;
#define CHECK_FLOAT(name)                                                                          \
    __asm__ volatile("" : "+w"(name));                                                             \
    changed += name != (double)next++;

/* Calls `pause` with a mark in every register that a call preserves. */
static NOINLINE int with_marked_registers(long mark, int (*pause)(void *), void *arg) {
    volatile long first = mark, next = mark, changed = 0;
    INTEGERS(FILL_INTEGER)
    FLOATS(FILL_FLOAT)
    volatile int result = pause(arg);
    next = first;
    INTEGERS(CHECK_INTEGER)
    FLOATS(CHECK_FLOAT)
    return result < 0 ? result : require(!changed, "a register changed");
}

static int yield(void *p) {
    return weir_yield(p);
}

static int run(void *task) {
    return weir_run((weir_task *)task, NULL);
}

static int mark_and_yield(weir_proc *p, void *mark, void *out) {
    (void)out;
    int result = 0;
    for (long round = 0; result == 0 && round < ROUNDS; round++)
        result = with_marked_registers((long)mark + 100 * round, yield, p);
    return result;
}

static int registers_survive_switches(void) {
    return with_marked_registers(
        -500, run, both(fiber(mark_and_yield, (void *)1000000), fiber(mark_and_yield, NULL)));
}

static int check_alignment(weir_proc *p, void *ctx, void *out) {
    (void)ctx, (void)out;
    for (int round = 0; round < 2; round++, weir_yield(p)) {
        _Alignas(16) char text[16];
        volatile uintptr_t address = (uintptr_t)text;
        (void)snprintf(text, sizeof text, "%.1f %.1Lf", 1.5, 2.5L); /* spills vector registers */
        if (address % 16 || strcmp(text, "1.5 2.5") != 0)
            return require(false, "the stack is not aligned");
    }
    return 0;
}

static int stack_is_aligned(void) {
    return run(fiber(check_alignment, NULL));
}

static int check_rounding(weir_proc *p, void *ctx, void *out) {
    (void)p, (void)ctx, (void)out;
    return require(fegetround() == FE_UPWARD, "the rounding mode was reset");
}

static int fiber_starts_with_the_threads_rounding_mode(void) {
    fesetround(FE_UPWARD);
    int result = run(fiber(check_rounding, NULL));
    fesetround(FE_TONEAREST);
    return result;
}

static NOINLINE long sum_while_descending(weir_proc *p, long depth) {
    volatile long kept = depth;
    weir_yield(p);
    long below = depth ? sum_while_descending(p, depth - 1) : 0;
    weir_yield(p);
    return below + kept;
}

static int descend(weir_proc *p, void *ctx, void *out) {
    (void)ctx, (void)out;
    return require(sum_while_descending(p, ROUNDS) == ROUNDS * (ROUNDS + 1) / 2, "a frame changed");
}

static int frames_survive_switches(void) {
    weir_task *tasks[50];
    for (size_t i = 0; i < 50; i++)
        tasks[i] = fiber(descend, NULL);
    return run(weir_join(tasks, 50, &weir_void_type, NULL, NULL));
}

static char *body_frame;

/*
 * The guard is below the stack, and the body's frame is near the top. A fault there is reported by
 * SIGKILL, since valgrind would replace an exit status with its own.
 */
static void report_fault(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)context;
    ptrdiff_t depth = body_frame - (char *)info->si_addr;
    if (depth > SMALL_STACK - 4096 && depth <= SMALL_STACK + (64 << 10))
        (void)raise(SIGKILL);
    _exit(2);
}

static NOINLINE long recurse(long depth) {
    volatile long kept = depth;
    return depth ? recurse(depth - 1) + kept : 0;
}

static int overflow_by_recursion(weir_proc *p, void *ctx, void *out) {
    (void)p, (void)ctx, (void)out;
    body_frame = __builtin_frame_address(0);
    return (int)recurse(SMALL_STACK);
}

static NOINLINE int touch_far_end_of_frame(void) {
    volatile char frame[3 * SMALL_STACK];
    frame[0] = 0;
    __asm__ volatile("" : : "r"(frame));
    return frame[0];
}

static int overflow_by_one_frame(weir_proc *p, void *ctx, void *out) {
    (void)p, (void)ctx, (void)out;
    body_frame = __builtin_frame_address(0);
    return touch_far_end_of_frame();
}

static int yield_then(weir_proc *p, void *body, void *out) {
    weir_yield(p);
    return body ? ((weir_sp_fn *)body)(p, NULL, out) : weir_yield(p);
}

static weir_task *small_fiber(weir_sp_fn *body) {
    return weir_stack_size(fiber(yield_then, (void *)body), SMALL_STACK);
}

/* With neighbours on both sides, so that a missed guard would land in memory that is mapped. */
static int faults_in_guard(weir_sp_fn *body) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        static char spare[256 << 10];
        sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
        struct sigaction action = {.sa_sigaction = report_fault,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK};
        sigaction(SIGSEGV, &action, NULL);
        run(both(both(small_fiber(NULL), small_fiber(body)), small_fiber(NULL)));
        _exit(1);
    }
    if (child < 0 || waitpid(child, &status, 0) != child)
        return require(false, "cannot fork");
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return 0;
    return weir_fail(-EBADE, "no fault in the guard: status %#x", status);
}

static int deep_recursion_faults_in_the_guard(void) {
    return faults_in_guard(overflow_by_recursion);
}

static int huge_frame_faults_in_the_guard(void) {
    return faults_in_guard(overflow_by_one_frame);
}

static int serve(weir_proc *p, void *rdv, void *out) {
    (void)out;
    int result = 0;
    for (int i = 0; result == 0 && i < ROUNDS; i++)
        result = weir_await(p, weir_rdv_give(rdv, &i), NULL);
    return result;
}

static int receive(weir_proc *p, void *rdv, void *out) {
    (void)out;
    int result = 0;
    for (int i = 0, got; result == 0 && i < ROUNDS; i++)
        if ((result = weir_await(p, weir_rdv_take(rdv), &got)) == 0)
            result = require(got == i, "an item is out of order");
    return result;
}

static int fibers_on_two_threads_meet_at_a_port(void) {
    weir_rdv *rdv = weir_rdv_new(&weir_int_type);
    int result = run(both(weir_on(weir_worker(0), fiber(serve, rdv)), fiber(receive, rdv)));
    weir_rdv_unref(rdv);
    return result;
}

static int tell_thread(weir_job *job, void *ctx, void *thread) {
    (void)job, (void)ctx;
    *(int *)thread = gettid();
    return 0;
}

static int shift(weir_proc *p, void *executor, void *out) {
    (void)out;
    int home = gettid(), away;
    int result = weir_await(p, weir_via(executor, &weir_int_type, tell_thread, NULL), &away);
    return result < 0 ? result : require(away != home && gettid() == home, "wrong thread");
}

static int via_shifts_and_shifts_back(void) {
    weir_executor *own = weir_executor_new("own", 1);
    int result =
        run(both(fiber(shift, own), both(fiber(shift, weir_cpu()), fiber(shift, weir_blk()))));
    weir_executor_free(own);
    return result;
}

static int park_with_cleanup(weir_proc *p, void *sem, void *out) {
    (void)out;
    weir_bytes *held = weir_local(p, &weir_bytes_type);
    int result = weir_bytes_clone("held", 4, held);
    weir_defer(p, weir_sleep(weir_millis(1)));
    return result < 0 ? result : weir_await(p, weir_sem_acquire(sem), NULL);
}

static int cancelled_fibers_unwind(void) {
    weir_sem *sem = weir_sem_new(0);
    weir_task *parked = fiber(park_with_cleanup, sem);
    weir_start(weir_worker(1), weir_ref(parked), NULL, NULL, NULL); /* left for the shutdown */
    int result = require(run(weir_timeout(parked, 1)) == WEIR_ETIMEDOUT, "no time-out");
    if (result == 0)
        result = weir_shutdown();
    weir_sem_unref(sem);
    return result;
}

static const struct test_case cases[] = {
    CASE(registers_survive_switches),
    CASE(stack_is_aligned),
    CASE(fiber_starts_with_the_threads_rounding_mode),
    CASE(frames_survive_switches),
    CASE(deep_recursion_faults_in_the_guard),
    CASE(huge_frame_faults_in_the_guard),
    CASE(cancelled_fibers_unwind),
    CASE(fibers_on_two_threads_meet_at_a_port),
    CASE(via_shifts_and_shifts_back),
    CASE(weir_shutdown),
};

int main(void) {
    return run_cases(cases, sizeof cases / sizeof *cases);
}
