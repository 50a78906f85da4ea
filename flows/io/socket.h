#ifndef WEIR_FLOWS_IO_SOCKET_H
#define WEIR_FLOWS_IO_SOCKET_H

#include <string.h>
#include <sys/socket.h>

#include <weir/net.h>

/* One direction of a connection. */
enum side_state {
    SIDE_FREE,
    SIDE_IN_USE,
    SIDE_SPOILED
};

struct weir_socket {
    uint32_t refs;
    int fd;
    uint32_t reading, writing; /* of side_state */
    weir_address_text name;
    uint64_t file; /* the inode at which it listens, if that is a Unix path; or 0 */
};

/* The inode that is now at the Unix path in its name; 0 if none is. */
uint64_t weir__socket_file(const weir_socket *socket);

#define UNIX_PREFIX "unix:"

/* Takes over `fd`, even on failure. NULL, with the current error set, on that. */
weir_socket *weir__socket_new(int fd, const weir_address *name);

/* Make `side` of `socket` the caller's, to be set free or spoiled again. 0 or a failure. */
int weir__socket_claim(const weir_socket *socket, uint32_t *side);

/* weir__socket_new in memory that the caller has from weir__alloc. */
void weir__socket_init(weir_socket *socket, int fd, const weir_address *name);

#endif
