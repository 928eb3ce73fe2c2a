/*
 * Signal masks. A thread that blocks every signal is still sampled: SAMPLE_SIGNAL stays open, and
 * libc's calls report it as blocked. A thread that blocks it by name, or in a host that uses it,
 * really blocks it, and its timer stops meanwhile. All of this is async-signal-safe.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

/* What a new thread inherits beside its mask. */
bool masks_inheritance(void);
/* Brings the calling thread's mask under these rules. Returns whether the signal is blocked. */
bool masks_adopt(bool inheritance);
/* Makes the real mask the one that the host sees. `real_before` may be NULL. */
void masks_hand_over(sigset_t *real_before);
/* In the handler: leaves a signal of the host's pending, if the host believes it blocked. */
bool masks_hold_back(siginfo_t *info, ucontext_t *context);
