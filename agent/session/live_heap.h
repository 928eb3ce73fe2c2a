/*
 * The profile `live-heap`: one session of the runtime for the whole process, whose sampled objects
 * enter the table of live blocks once a collection has kept them. For the collector.
 */
#pragma once

#include "agent/session/observer.h"

extern const struct observer live_heap_observer;

/* Before each start of the session's main feed, so that a held runtime allocates nothing unseen. */
void live_heap_join(struct session *session);
