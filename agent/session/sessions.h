/*
 * The process's sessions, and the sources that they share. For the collector, or for the one thread
 * that is about to start it.
 */
#pragma once

#include "agent/session/bell.h"
#include "agent/session/session.h"

void sessions_set_host(const struct host *host);
/* Takes over `settings`, and starts the session at once unless it has a delay. */
bool sessions_add(struct settings *settings);
/* Moves all that has arrived one step on. Returns when the next round is due. */
uint64_t sessions_run_round(void);
/* What cannot wait for a round. Returns when it is next due, or UINT64_MAX. */
uint64_t sessions_poll(bool own_descriptors);
/* Stops the sessions as their duration would. */
void sessions_stop(void);

/* The process is ending. The runtime has until `deadline` to send its last events. */
void sessions_finish(const char *how, int code, struct bell *bell, uint64_t deadline);
/* It did not end after all: those that sessions_finish cut short start new traces. */
void sessions_carry_on(void);

/* Around the time without a collector, when there is no port. */
void sessions_pause(struct bell *bell, uint64_t deadline);
void sessions_resume(void);
