#include "rs/kit/trial.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/parker.h"
#include "lib/thread.h"
#include "lib/util.h"

#define SHORTEST_NAP (WEIR_MILLISECOND / 20)
#define LONGEST_NAP (2 * WEIR_MILLISECOND)

/* Shared with the child. While that lives, the parent reads only `beats`. */
struct record {
    _Atomic uint64_t beats;
    _Atomic bool claimed, concluded;
    char during[24];
    struct finding finding;
};

weir_rs_kit weir__kit;
void *weir__kit_ctx;
static struct record *record;
static pthread_t checker;
static const char *current_call = "";

static bool on_checker(void) {
    return record && pthread_equal(pthread_self(), checker);
}

/* SIGKILL, since the exit handlers and the buffers are the parent's. */
static _Noreturn void conclude(weir_rs_outcome outcome, const char *rule, const char *detail) {
    if (!atomic_exchange(&record->claimed, true)) {
        record->finding.outcome = outcome;
        snprintf(record->finding.rule, sizeof record->finding.rule, "%s", rule);
        snprintf(record->finding.detail, sizeof record->finding.detail, "%s", detail);
        record->concluded = true;
        kill(getpid(), SIGKILL);
    }
    for (;;)
        pause();
}

#define CONCLUDE_WITH(outcome, rule, format)                                                       \
    char detail[sizeof record->finding.detail];                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(detail, sizeof detail, format, arguments);                                           \
    va_end(arguments);                                                                             \
    conclude(outcome, rule, detail)

void weir__trial_fail(const char *rule, const char *format, ...) {
    CONCLUDE_WITH(WEIR_RS_FAILED, rule, format);
}

void weir__trial_skip(const char *format, ...) {
    CONCLUDE_WITH(WEIR_RS_UNTESTED, THIS_RULE, format);
}

void *weir__trial_new(size_t size) {
    void *block = calloc(1, max_size(size, 1));
    if (!block)
        weir__trial_skip("memory ran out");
    return block;
}

pthread_t weir__trial_spawn(void *(*main)(void *), void *arg) {
    pthread_t thread;
    if (weir__thread_start(&thread, "weir-kit", main, arg) < 0)
        weir__trial_skip("%s", weir_error_message());
    return thread;
}

void weir__trial_beat(void) {
    record->beats++;
}

const char *weir__trial_during(const char *call) {
    if (!on_checker())
        return "";
    const char *before = current_call;
    current_call = call;
    snprintf(record->during, sizeof record->during, "%s", call);
    weir__trial_beat();
    return before;
}

weir_duration weir__trial_nap(weir_duration waited) {
    weir_duration length = min_time(SHORTEST_NAP + waited / 8, LONGEST_NAP), began = weir__clock();
    nanosleep(&(struct timespec){.tv_nsec = (long)length}, NULL);
    if (on_checker())
        weir__trial_beat();
    return add_time(waited, min_time(weir__clock() - began, 4 * LONGEST_NAP));
}

void weir__trial_pause(void) {
    for (weir_duration waited = 0; waited < weir__kit.quiet; waited = weir__trial_nap(waited))
        weir__trial_beat();
}

bool weir__trial_settles(const _Atomic int64_t *count, void (*prod)(void *), void *arg) {
    for (weir_duration waited = 0; waited < weir__kit.patience;
         waited = add_time(waited, weir__kit.quiet)) {
        int64_t before = *count;
        if (prod)
            prod(arg);
        weir__trial_pause();
        if (*count == before)
            return true;
    }
    return false;
}

bool weir__turnstile_is_mine(const struct turnstile *turnstile) {
    return turnstile->thread == &weir__this;
}

bool weir__turnstile_enter(struct turnstile *turnstile) {
    const void *nobody = NULL;
    if (!weir__turnstile_is_mine(turnstile) &&
        !atomic_compare_exchange_strong(&turnstile->thread, &nobody, &weir__this))
        return false;
    turnstile->depth++;
    return true;
}

void weir__turnstile_leave(struct turnstile *turnstile) {
    if (--turnstile->depth == 0)
        turnstile->thread = NULL;
}

/* False if the child had to be killed. `status` is left alone if someone else has reaped it. */
static bool watch(pid_t child, const struct record *shared, weir_duration patience, int *status) {
    weir_duration waited = 0, last_beat = 0;
    for (uint64_t beats = 0; waitpid(child, status, WNOHANG) == 0;) {
        if (beats != shared->beats) {
            beats = shared->beats;
            last_beat = waited;
        } else if (waited - last_beat >= patience) {
            kill(child, SIGKILL);
            while (waitpid(child, status, 0) < 0 && errno == EINTR)
                continue;
            return false;
        }
        waited = weir__trial_nap(waited);
    }
    return true;
}

static void explain_death(const struct record *shared, bool hung, int status,
                          struct finding *finding) {
    char how[48] = "died";
    if (hung)
        strcpy(how, "hung");
    else if (status >= 0 && WIFSIGNALED(status))
        snprintf(how, sizeof how, "crashed with signal %d", WTERMSIG(status));
    else if (status >= 0)
        snprintf(how, sizeof how, "exited with status %d", WEXITSTATUS(status));
    *finding = (struct finding){.outcome = WEIR_RS_FAILED};
    snprintf(finding->detail, sizeof finding->detail, "%s in %.*s", how,
             (int)sizeof shared->during - 1, *shared->during ? shared->during : "another thread");
}

static _Noreturn void be_child(const weir_rs_kit *kit, void *ctx, struct record *shared,
                               void (*prepare)(void), const struct check *check) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    weir__kit = *kit;
    weir__kit_ctx = ctx;
    record = shared;
    checker = pthread_self();
    if (prepare)
        prepare();
    check->run();
    conclude(WEIR_RS_PASSED, THIS_RULE, "");
}

static int cannot_start(int code) {
    return weir_fail(code, "weir_rs_verify: start a process: %s", weir_strerror(code));
}

int weir__trial_run(const weir_rs_kit *kit, void *ctx, void (*prepare)(void),
                    const struct check *check, struct finding *finding) {
    struct record *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return cannot_start(-errno);
    fflush(stdout); /* or a child that calls exit would write it a second time */
    pid_t child = fork();
    if (child == 0)
        be_child(kit, ctx, shared, prepare, check);
    int result = child < 0 ? cannot_start(-errno) : 0, status = -1;
    if (child > 0) {
        bool hung = !watch(child, shared, kit->patience, &status);
        if (shared->concluded)
            *finding = shared->finding;
        else
            explain_death(shared, hung, status, finding);
    }
    munmap(shared, sizeof *shared);
    return result;
}
