/* A child in which the DAC may crash or run past its deadline, and the command goes on. */
#pragma once

#include <sys/types.h>

#include "lib/base/error.h"

/* As fork. The child ends with the command, and writes no core. */
pid_t guard_fork(struct error *error);
/* The child's exit code; or -1, and what ended it. */
int guard_wait(pid_t child, struct error *error);
