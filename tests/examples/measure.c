/*
 * What a script cannot portably do to a command by itself:
 *
 *   measure memory COMMAND...    print its peak resident size, in KiB, in place of its output
 *   measure terminal COMMAND...  give it a terminal as stderr, and copy what it shows to ours
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    NO_TERMINAL = 77
};

/* Run `command` with `fd` in the place of `replaced`, and close `fd` here. */
static void launch(char **command, int fd, int replaced) {
    if (fd < 0)
        exit(EXIT_FAILURE);
    if (fork() == 0) {
        dup2(fd, replaced);
        execvp(command[0], command);
        _exit(127);
    }
    close(fd);
}

static int exit_status(struct rusage *usage) {
    int status;
    return wait3(&status, 0, usage) > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

static int print_peak_memory(char **command) {
    struct rusage usage = {0};
    launch(command, open("/dev/null", O_WRONLY), STDOUT_FILENO);
    int status = exit_status(&usage);
    printf("%ld\n", usage.ru_maxrss);
    return status;
}

static int copy_terminal(char **command) {
    int screen = posix_openpt(O_RDWR | O_NOCTTY);
    if (screen < 0 || grantpt(screen) < 0 || unlockpt(screen) < 0)
        return NO_TERMINAL;
    launch(command, open(ptsname(screen), O_WRONLY | O_NOCTTY), STDERR_FILENO);
    char shown[256];
    for (ssize_t count; (count = read(screen, shown, sizeof shown)) > 0;)
        fwrite(shown, 1, (size_t)count, stderr);
    return exit_status(NULL);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return EXIT_FAILURE;
    return strcmp(argv[1], "memory") == 0 ? print_peak_memory(argv + 2) : copy_terminal(argv + 2);
}
