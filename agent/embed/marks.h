/* Moments that the host marks. They wait in one short queue, from which each session takes all. */
#pragma once

#include "agent/session/observer.h"

extern const struct observer marks_observer;

/* For any thread of the host: see selftrace_mark. */
int marks_add(const char *text);
