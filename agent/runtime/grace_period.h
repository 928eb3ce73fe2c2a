/* A grace period for a short piece of the host's code that marks no read section. */
#pragma once

#include <stdbool.h>

/* False where the kernel does not tell what threads do, as without /proc. */
bool grace_period_is_possible(void);
/*
 * Returns once every other thread has blocked, or run for far longer than such a piece takes. A
 * call that directly follows another about the same `session` returns at once.
 */
void grace_period_wait(int session);
