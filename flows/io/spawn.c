/*
 * posix_spawn copies no page tables and reports a failed exec. The child is then known only by a
 * pidfd, so no signal can reach another process that was given its number.
 */
#include "flows/io/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/descriptor.h"
#include "lib/util.h"

/* How many pointers `list` has, with its NULL. Adds the size of the strings to `*bytes`. */
static size_t measure(const char *const *list, size_t *bytes) {
    size_t count = 0;
    for (; list && list[count]; count++)
        *bytes += strlen(list[count]) + 1;
    return count + 1;
}

static char *copy_text(const char *text, char **room) {
    char *copy = *room;
    *room = stpcpy(copy, text) + 1;
    return copy;
}

static char **copy_list(const char *const *list, char **to, char **room) {
    size_t i = 0;
    for (; list[i]; i++)
        to[i] = copy_text(list[i], room);
    to[i] = NULL;
    return to;
}

weir_handle *weir__command_new(const char *const *argv, const weir_process_options *options) {
    size_t bytes = options->directory ? strlen(options->directory) + 1 : 0;
    size_t arguments = measure(argv, &bytes);
    size_t pointers = arguments + measure(options->environment, &bytes);
    weir_handle *handle =
        weir_handle_new(sizeof(struct command) + pointers * sizeof(char *) + bytes, NULL);
    if (!handle)
        return NULL;
    struct command *command = weir_handle_data(handle);
    char **lists = (char **)(command + 1), *room = (char *)(lists + pointers);
    *command = (struct command){.argv = copy_list(argv, lists, &room)};
    if (options->environment)
        command->environment = copy_list(options->environment, lists + arguments, &room);
    if (options->directory)
        command->directory = copy_text(options->directory, &room);
    return handle;
}

void weir__close(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int weir__pipe(int ends[2]) {
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    if ((ends[0] = above_stdio(ends[0])) >= 0 && (ends[1] = above_stdio(ends[1])) >= 0)
        return 0;
    int code = -errno;
    weir__close(&ends[0]);
    weir__close(&ends[1]);
    return code;
}

/* These two return 0 or a positive errno, as posix_spawn does. */
static int arrange_files(posix_spawn_file_actions_t *actions, const struct command *command,
                         const int standard[3]) {
    int error = 0;
    for (int fd = 0; fd <= STDERR_FILENO && !error; fd++)
        if (standard[fd] >= 0)
            error = posix_spawn_file_actions_adddup2(actions, standard[fd], fd);
        else if (fd == STDIN_FILENO)
            error = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDONLY, 0);
    if (!error && command->directory)
        error = posix_spawn_file_actions_addchdir_np(actions, command->directory);
    return error ? error : posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}

static int start(const struct command *command, const posix_spawn_file_actions_t *actions,
                 pid_t *pid) {
    posix_spawnattr_t attributes;
    sigset_t none, all;
    int error = posix_spawnattr_init(&attributes);
    if (error)
        return error;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    error = posix_spawnp(pid, command->argv[0], actions, &attributes, command->argv,
                         command->environment ? command->environment : environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int weir__spawn(const struct command *command, const int standard[3]) {
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return -error;
    if (!(error = arrange_files(&actions, command, standard)))
        error = start(command, &actions, &pid);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return -error;
    int pidfd = above_stdio((int)syscall(SYS_pidfd_open, pid, 0));
    if (pidfd >= 0)
        return pidfd;
    error = errno;
    if (error != ESRCH && kill(pid, SIGKILL) == 0)
        while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    return -error;
}
