/*
 * Signal actions. The loader handles SAMPLE_SIGNAL, and those signals that would end the host,
 * while libc's calls go on reporting what the host set. All of this is async-signal-safe.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

void actions_install(void);
/* Puts the host's own actions in force. */
void actions_withdraw(void);
void actions_guard(void);
/*
 * Told of each SIG_UNBLOCK. Whether it comes from a handler that may leave by a jump, as .NET's do:
 * SAMPLE_SIGNAL, which we added to that handler's mask, must then be unblocked as well.
 */
bool actions_handler_leaves(const sigset_t *unblocked);
bool actions_host_handles_sample_signal(void);
/* Around an exec or a spawn, which hands on that a signal is ignored. */
void actions_hand_over(void);
void actions_take_back(void);
