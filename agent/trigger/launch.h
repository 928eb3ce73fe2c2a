/* Starts a program past the loader's hooks, and takes no lock of libc. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define LAUNCH_WORDS 12

struct launch {
    const char *arguments[LAUNCH_WORDS];
    const char *variables[LAUNCH_WORDS]; /* without LD_PRELOAD, so that it is not traced */
    const char *output;                  /* a new file for its stdout, or NULL */
    int complaints;                      /* for its stderr, or -1 */
    int failure; /* an errno value, which the child leaves in the memory that it shares */
    bool ends_with_parent;
};

/* Gives `launch` a pipe that never makes it wait, and returns the end to read, or -1. */
int launch_open_complaints(struct launch *launch);
/* Returns once the child has called exec. -1 and errno where there is none. */
pid_t launch_run(struct launch *launch);
