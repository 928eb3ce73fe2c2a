/* Counts of events by kind, which the summary shows too. */
#pragma once

#include <jansson.h>

#include "cli/report/report.h"

/* Whether `provider/name` holds `text`, in any case. NULL matches all. */
bool events_match(const struct event_kind *kind, const char *text);
/* "provider/name" */
void events_put_name(struct buf *out, const struct event_kind *kind);
/* An array of objects with `provider`, `id`, `name` and `count`. */
json_t *events_json(const struct model *model, const char *matching);
