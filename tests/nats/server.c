#include "tests/nats/server.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Debian puts it where an ordinary user's path does not look. */
#define FIND_IT "PATH=$PATH:/usr/sbin; "

pid_t start_process(const char *directory, const char *const *command) {
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (chdir(directory) == 0)
            execvp(command[0], (char *const *)command);
        _exit(127);
    }
    return pid;
}

int await_process(pid_t pid) {
    int status = -1;
    while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

bool server_is_installed(void) {
    const char *command[] = {"sh", "-c", FIND_IT "command -v nats-server >/dev/null", NULL};
    return await_process(start_process(".", command)) == 0;
}

bool server_prepare(struct server *server) {
    *server = (struct server){.port = -1, .directory = "/tmp/weir-nats-XXXXXX"};
    return mkdtemp(server->directory);
}

/* It writes this file when it is listening. */
static bool read_port(struct server *server) {
    char path[128], text[128] = "";
    snprintf(path, sizeof path, "%s/nats-server_%d.ports", server->directory, server->pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool whole = fgets(text, sizeof text, file) && strchr(text, '}');
    fclose(file);
    if (whole)
        server->port = (int)strtol(strrchr(text, ':') + 1, NULL, 10);
    return whole;
}

bool server_start(struct server *server, const char *configuration) {
    static const char script[] =
        FIND_IT "printf '%s\\n' \"$1\" >conf; exec nats-server -c conf --jetstream --store_dir . "
                "--addr 127.0.0.1 --port \"$2\" --ports_file_dir . --log log";
    char port[16];
    snprintf(port, sizeof port, "%d", server->port);
    server->pid = start_process(
        server->directory, (const char *[]){"sh", "-c", script, "sh", configuration, port, NULL});
    while (!read_port(server)) {
        if (server->pid < 0 || waitpid(server->pid, NULL, WNOHANG) != 0) {
            server->pid = 0;
            return false;
        }
        usleep(2000);
    }
    snprintf(server->url, sizeof server->url, "nats://127.0.0.1:%d", server->port);
    return true;
}

void server_kill(struct server *server) {
    if (server->pid > 0 && kill(server->pid, SIGKILL) == 0)
        await_process(server->pid);
    server->pid = 0;
}

void server_remove(struct server *server) {
    server_kill(server);
    if (*server->directory)
        await_process(start_process(".", (const char *[]){"rm", "-rf", server->directory, NULL}));
}
