/* A session's part in the runtime's events. session.h has the calls that others make. */
#pragma once

#include "agent/session/session.h"

/* Notes what the session must do without, and why, for whoever asked for the session. */
void session_tell_lack(struct session *session, const char *topic, const char *lack,
                       struct error cause);
/* Asks the runtime for the rest. */
void session_stop_events(struct session *session);
/* Takes what has arrived, and lets go of the runtime. */
void session_end_events(struct session *session);
