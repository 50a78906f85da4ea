#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

SUITE(os_signal);

static int send_signal(void *ctx, void *out) {
    (void)ctx;
    (void)out;
    return kill(getpid(), SIGUSR1);
}

static weir_task *both(weir_task *first, weir_task *second) {
    return weir_join((weir_task *[]){first, second}, 2, &weir_void_type, NULL, NULL);
}

static bool is_ignored(void) {
    struct sigaction action;
    return sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

Test(os_signal, one_signal_ends_every_wait_and_the_disposition_comes_back) {
    weir_task *tasks[2001];
    (void)signal(SIGUSR1, SIG_IGN);
    for (int i = 0; i < 2000; i++)
        tasks[i] = weir_os_signal(SIGUSR1);
    tasks[2000] = weir_call(&weir_void_type, send_signal, NULL);
    cr_expect_eq(weir_run(weir_join(tasks, 2001, &weir_void_type, NULL, NULL), NULL), 0);
    cr_expect(is_ignored());
}

Test(os_signal, a_cancel_ends_the_wait_and_the_disposition_comes_back) {
    (void)signal(SIGUSR1, SIG_IGN);
    cr_expect_eq(weir_run(weir_timeout(weir_os_signal(SIGUSR1), weir_millis(1)), NULL),
                 WEIR_ETIMEDOUT);
    cr_expect(is_ignored());
}

static int count_and_send(void *waiting, void *out) {
    return __atomic_add_fetch((int *)waiting, 1, __ATOMIC_SEQ_CST) % 3 ? 0 : send_signal(NULL, out);
}

Test(os_signal, it_reaches_waits_on_several_loops) {
    int waiting = 0;
    for (int round = 0; round < 200; round++) {
        weir_task *wait =
            both(weir_os_signal(SIGUSR1), weir_call(&weir_void_type, count_and_send, &waiting));
        weir_task *others =
            both(weir_on(weir_worker(0), weir_ref(wait)), weir_on(weir_worker(1), weir_ref(wait)));
        cr_assert_eq(weir_run(both(others, wait), NULL), 0);
    }
}

static int answer(void *count, const void *signo) {
    cr_assert_eq(*(const int *)signo, SIGUSR1);
    return ++*(int *)count == 100 ? WEIR_STOP : send_signal(NULL, NULL);
}

Test(os_signal, a_flow_misses_none_that_comes_while_an_item_is_used) {
    int count = 0;
    weir_task *answering = weir_for_each(weir_checked(weir_os_signals(SIGUSR1)), answer, &count);
    cr_expect_eq(weir_run(both(answering, weir_call(&weir_void_type, send_signal, NULL)), NULL), 0);
    cr_expect_eq(count, 100);
}

static int signal_a_fork(void *ctx, void *out) {
    (void)ctx;
    (void)out;
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(raise(SIGUSR1));
    cr_expect(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    return 0;
}

Test(os_signal, the_child_of_a_fork_has_the_earlier_disposition) {
    weir_task *wait = weir_timeout(weir_os_signal(SIGUSR1), weir_millis(20));
    cr_expect_eq(weir_run(both(wait, weir_call(&weir_void_type, signal_a_fork, NULL)), NULL),
                 WEIR_ETIMEDOUT);
}

Test(os_signal, what_cannot_be_caught_is_refused) {
    const int refused[] = {-1, 0, SIGKILL, SIGSEGV, NSIG};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        expect_failure(weir_run(weir_os_signal(refused[i]), NULL), WEIR_EINVAL, "can be caught");
}
