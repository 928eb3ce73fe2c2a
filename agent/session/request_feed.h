/*
 * The events of the profile `requests`: all of them until they cost more than max_overhead, and
 * then those of some windows of time. Their EventSource has one filter for all EventPipe sessions,
 * and drops it as any of them ends, so all our sessions share one feed. For the collector.
 */
#pragma once

#include "agent/session/observer.h"

/* Opens and closes the windows. */
extern const struct observer request_feed_observer;

/*
 * Before each start of the session's main feed. On .NET 8 this feed must be the runtime's first,
 * for the reason that names_feed.h gives. So there an empty stream keeps its place between two
 * windows, and no other may start while it is between streams.
 */
void request_feed_join(struct session *session);
bool request_feed_is_between_streams(void);
/* Returns whether events may still come for the session. `flows`: its main feed does. */
bool request_feed_pump(struct session *session, bool flows);
