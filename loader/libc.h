/* What the loader does differently for each C library: see libc_glibc.c and libc_musl.c. */
#pragma once

#include <stdbool.h>

/* Whether `signal` puts the signal into its own action's mask. */
extern const bool libc_signal_masks_itself;

/* Has ending_on_exit called after the host's own exit handlers and destructors. */
bool libc_watch_exit(void);
/* False for one that, like Go without cgo, replaces the thread pointer that our handlers use. */
bool libc_runs_program(void);
/* Whether `address`, of a function that the executable exports, is its own code and no stub. */
bool libc_is_defined(const void *address);

/* What they call. */

/* In the library's constructor, with the arguments of main, or none where they are not known. */
void loader_start(int argc, char **argv);
