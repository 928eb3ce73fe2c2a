/* Lists of perf events, with the names that perf and dotnet-trace use. */
#pragma once

#include "config/settings.h"
#include "config/words.h"

#define PERF_EVENT_COUNT_LIMIT 16

/* Adds to settings->perf_events. Of two items for one event, the later period holds. */
bool perf_events_add(struct settings *settings, struct span text, struct error *error);
/* Appends a list that perf_events_add reads back. */
void perf_events_print(const struct settings *settings, struct buf *out);
