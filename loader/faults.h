/*
 * Lets a sample read memory that may be gone, without a system call for each read.
 *
 * In a .NET host that has the hooks, a handler of ours stands in for the host's handlers of SIGSEGV
 * and SIGBUS, with their flags and masks. It ends a read that has faulted, and jumps to the host's
 * for all else. All of this is async-signal-safe.
 */
#pragma once

#include "loader/bridge.h"

extern const struct guarded_reads faults_guarded_reads;

void faults_enable(void);
/* Makes an action of the host's the one to install. It stays as it is where we cannot stand in. */
void faults_stand_in(int number, struct sigaction *action);
/* The reverse, for a real action. Returns whether that changed it. */
bool faults_show_hosts(struct sigaction *action);
/* Around a change of the signal's real action, which no read may span. */
void faults_hold_reads(int number);
void faults_release_reads(int number);
