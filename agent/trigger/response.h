/* All that one firing of a trigger sets off. For the collector only. */
#pragma once

#include "agent/trigger/action.h"
#include "agent/trigger/usage.h"

struct response;

/*
 * Says in the trace and the log that the trigger has fired, and asks for the snapshot. The session
 * and the reader outlive the response. NULL, after a warning, where nothing can be done.
 */
struct response *response_start(struct session *session, struct usage_reader *reader,
                                const struct firing *firing);
/* Moves its actions on. Returns when it wants the next round, or 0 once all is done. */
uint64_t response_advance(struct response *response, uint64_t now);
/* The agent's threads are about to end: gives up the actions that are left. */
void response_interrupt(struct response *response, const char *why);
/* Whether its dump or heap walk is under way, for which those of the others wait. */
bool response_has_turn(const struct response *response);
/* The process is ending, and may be kept waiting: does the actions that still can be done. */
void response_finish(struct response *response);
/* Once no action is left. The snapshot is saved all the same. */
void response_free(struct response *response);
