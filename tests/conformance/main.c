/*
 * scenario [--tap] [--seed N] [--seeds N] [--disturb N] FILE...
 *
 * The cases run one after another in a child process. One that crashes, spins or is stuck takes
 * that process with it, and a new one goes on from the next case, so every case is counted.
 */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/conformance/language.h"
#include "tests/faults/shortage.h"

enum {
    SECONDS_PER_RUN = 30, /* of real time, for a run that stays within one virtual millisecond */
    EXIT_USAGE = 2
};

struct entry {
    const char *name;
    const char *problem; /* why it cannot run, or NULL */
    struct scenario scenario;
    struct entry *next;
};

/* Shared with the child. */
static struct progress {
    const struct entry *current;
    uint64_t seed;
    size_t passed, failed;
    bool gave_up;
} * progress;

static struct {
    bool tap;
    uint64_t first_seed, seeds, disturb;
} options = {.seeds = 1};

static void report(const char *name, const char *problem) {
    ++*(problem ? &progress->failed : &progress->passed);
    if (options.tap)
        printf("%sok %zu - %s\n", problem ? "not " : "", progress->passed + progress->failed, name);
    if (problem)
        printf("%s%s: %s\n", options.tap ? "# " : "", name, problem);
    fflush(stdout);
}

static void finish_case(const char *problem) {
    if (problem && progress->seed)
        problem = pool_printf("with seed %" PRIu64 ": %s", progress->seed, problem);
    report(progress->current->name, problem);
    progress->current = progress->current->next;
    progress->seed = 0;
}

_Noreturn void give_up(const char *why) {
    finish_case(why);
    progress->gave_up = true;
    _exit(EXIT_FAILURE);
}

static void run_current(void) {
    const char *problem = progress->current->problem;
    size_t mark = pool_mark();
    for (uint64_t i = 0; i < options.seeds && !problem; i++) {
        pool_release(mark);
        alarm(SECONDS_PER_RUN);
        progress->seed = options.first_seed + i;
        const struct scenario *scenario = &progress->current->scenario;
        problem = options.disturb ? sweep_case(scenario, progress->seed, options.disturb)
                                  : run_case(scenario, progress->seed);
    }
    alarm(0);
    finish_case(problem);
    pool_release(mark);
}

static _Noreturn void run_the_rest(void) {
    while (progress->current)
        run_current();
    if (options.disturb)
        printf("%s%s\n", options.tap ? "#: " : "", sweep_summary());
    pool_release(0);
    weir_shutdown();
    exit(EXIT_SUCCESS);
}

static const char *cause_of_death(int status) {
    if (!WIFSIGNALED(status))
        return pool_printf("its process exited with %d", WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGALRM)
        return pool_printf("stuck: still running after %d s of real time", SECONDS_PER_RUN);
    return pool_printf("its process died: %s", strsignal(WTERMSIG(status)));
}

/* Why a child did not get to the end, or NULL. */
static const char *run_child(void) {
    int status;
    progress->gave_up = false;
    pid_t child = fork();
    if (child == 0)
        run_the_rest();
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return pool_printf("no process to run it in: %s", strerror(errno));
    return status == 0 || progress->gave_up ? NULL : cause_of_death(status);
}

static void run_all(const struct entry *entries) {
    signal(SIGCHLD, SIG_DFL); /* if it was ignored, there would be no status to wait for */
    for (progress->current = entries; progress->current;) {
        const char *problem = run_child();
        if (problem && progress->current)
            finish_case(problem);
        else if (problem)
            report("after the last case", problem); /* a leak, for one */
    }
}

static struct entry *add_entry(struct entry ***tail, const char *name) {
    struct entry *entry = **tail = pool_alloc(sizeof *entry);
    entry->name = name;
    *tail = &entry->next;
    return entry;
}

static void load(struct entry ***tail, const char *path) {
    const char *problem;
    struct sexp *file = read_file(path, &problem);
    for (size_t i = 0; i < file->count; i++) {
        struct sexp *sexp = file->items[i];
        bool has_name = is_headed(sexp, "case") && sexp->count > 1 && !sexp->items[1]->count;
        struct entry *entry = add_entry(tail, has_name ? sexp->items[1]->text : path);
        entry->problem = check_case(sexp, &entry->scenario);
    }
    if (problem)
        add_entry(tail, path)->problem = problem;
}

static bool parse_number(const char *text, uint64_t *number) {
    errno = 0;
    *number = strtoull(text, NULL, 10);
    return errno == 0 && *text && !text[strspn(text, "0123456789")];
}

static bool parse_options(int argc, char **argv) {
    static const struct option known[] = {{"tap", no_argument, NULL, 't'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"seeds", required_argument, NULL, 'n'},
                                          {"disturb", required_argument, NULL, 'd'},
                                          {0}};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        if (option == 't')
            options.tap = true;
        else if (option == '?' || !parse_number(optarg, option == 's'   ? &options.first_seed
                                                        : option == 'n' ? &options.seeds
                                                                        : &options.disturb))
            return false;
    }
    return optind < argc && options.seeds > 0;
}

int main(int argc, char **argv) {
    if (!parse_options(argc, argv)) {
        fputs("usage: scenario [--tap] [--seed N] [--seeds N] [--disturb N] FILE...\n"
              "  --tap      print a line of TAP for each case\n"
              "  --seed N   the first seed; 0, the default, shuffles nothing\n"
              "  --seeds N  how many seeds in a row a case must pass under; 1 by default\n"
              "  --disturb N  fail each allocation, and cancel at each step; or one in N\n",
              stderr);
        return EXIT_USAGE;
    }
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) {
        perror("scenario");
        return EXIT_FAILURE;
    }
    if (options.disturb)
        heap_install(true);
    struct entry *entries = NULL, **tail = &entries;
    for (int i = optind; i < argc; i++)
        load(&tail, argv[i]);
    run_all(entries);
    pool_release(0);
    if (options.tap)
        printf("1..%zu\n# ", progress->passed + progress->failed);
    printf("%zu passed, %zu failed\n", progress->passed, progress->failed);
    return progress->failed || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
