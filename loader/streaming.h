/*
 * The runtime's streaming threads sleep 100 ms after each write, and its exit waits for them.
 * Here that sleep grows with the age of the process, so that a short run does not end late.
 */
#pragma once

#include <stdbool.h>

/* `code` is an address in the runtime, which has connected to the port. */
void streaming_watch(const void *code);
/* Async-signal-safe. */
void streaming_hurry(bool hurry);
