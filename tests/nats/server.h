/* A real nats-server with JetStream, on loopback, which dies with the thread that started it. */
#ifndef TESTS_NATS_SERVER_H
#define TESTS_NATS_SERVER_H

#include <stdbool.h>
#include <sys/types.h>

struct server {
    pid_t pid;
    int port;
    char directory[64], url[64];
};

bool server_is_installed(void);

/* Make its directory, in which it runs. */
bool server_prepare(struct server *server);

/* Start it with these lines of configuration; on the port and the data that it had, if any. */
bool server_start(struct server *server, const char *configuration);

void server_kill(struct server *server);

/* Kill it, and remove its directory. */
void server_remove(struct server *server);

/* Start `command` in `directory`, to die with the calling thread. */
pid_t start_process(const char *directory, const char *const *command);

/* @return Its status, as waitpid() gives it. */
int await_process(pid_t pid);

#endif
