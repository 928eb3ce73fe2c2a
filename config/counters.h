/* The section [counters]. */
#pragma once

#include "config/settings.h"
#include "config/words.h"

/* Checks a list of counters and appends its normal form. */
bool counters_normalise(struct span text, struct buf *out, struct error *error);
/*
 * Adds the providers of a list to settings->runtime_providers, with the section's interval and
 * limits. A process has one collection of Meters, so name in one call all that a session reads.
 */
bool counters_add_providers(struct settings *settings, struct span text, struct error *error);
