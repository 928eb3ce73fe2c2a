/* What was not granted, or was turned off, for every trace to record. For the collector only. */
#pragma once

#include "agent/output/output.h"

/* The first note on a topic stands, and is logged at `level`. */
void notes_add(enum log_level level, const char *topic, const char *format, ...) PRINTF_LIKE(3, 4);
/* The note with this index, oldest first. False past the last. */
bool notes_get(size_t index, const char **topic, const char **text);
/* Gives `output` the notes after the first `*given`, and counts them there. */
void notes_give(struct output *output, size_t *given);
