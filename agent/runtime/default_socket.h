/* The socket on which the host's runtime listens for any tool. */
#pragma once

#include "lib/base/error.h"

/* On a thread of the host, since it reads the environment. */
void default_socket_find(void);
/* For the port's thread: a connection that never blocks, or -1. */
int default_socket_connect(struct error *error);
