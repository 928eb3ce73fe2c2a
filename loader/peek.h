/*
 * A glance at `processes`, so that a program which it leaves out does not pay for opening the
 * agent. Only the plainest spelling counts: the agent's parser has the last word on all else.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* These copy the value in force, and are false where only the agent can tell. */
bool peek_processes(const char *default_settings, char *value, size_t size);
/* Changes `text`, which is followed by a NUL. */
bool peek_processes_in_text(char *text, size_t length, char *value, size_t size);
