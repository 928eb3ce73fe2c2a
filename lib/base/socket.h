/* Unix stream sockets by path, of any length. All are closed on exec. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A blocking socket, or -1 and errno. A listener whose queue is full gives EAGAIN at once. */
int socket_connect(const char *path);
/* A listening socket that only this user can connect to, or -1 and errno. */
int socket_listen(const char *path);

/*
 * These wait until clock_now() is `deadline`, and then fail with ETIMEDOUT; UINT64_MAX is no limit.
 * The end of the stream is ECONNRESET. None raises SIGPIPE.
 */
bool socket_await(int socket, short events, uint64_t deadline);
bool socket_send(int socket, const void *bytes, size_t size, uint64_t deadline);
bool socket_receive(int socket, void *bytes, size_t size, uint64_t deadline);
