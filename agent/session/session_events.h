/* A session's part in the runtime's events. session.h has the calls that others make. */
#pragma once

#include "agent/session/session.h"

/* Asks the runtime for the rest. */
void session_stop_events(struct session *session);
/* Takes what has arrived, and lets go of the runtime. */
void session_end_events(struct session *session);
