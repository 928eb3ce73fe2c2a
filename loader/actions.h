/*
 * Signal actions. The loader handles SAMPLE_SIGNAL, and those signals that would end the host,
 * while libc's calls go on reporting what the host set. All of this is async-signal-safe.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

bool action_is_handler(const struct sigaction *action);
/* From a handler of ours: runs one of the host's, with the mask that the kernel would have set. */
void action_run(const struct sigaction *action, int number, siginfo_t *info, ucontext_t *context);

void actions_install(void);
/* Puts the host's own actions in force. */
void actions_withdraw(void);
bool actions_guard(void);
/* Whether we added SAMPLE_SIGNAL to the mask of the handler of one of these. */
bool actions_widened_any(const sigset_t *signals);
bool actions_host_handles_sample_signal(void);
/* Around an exec or a spawn, which hands on that a signal is ignored. */
void actions_hand_over(void);
void actions_take_back(void);
