/* Names of metrics and labels that every version of Prometheus and Pyroscope takes. */
#pragma once

#include "config/words.h"

/* Appends letters, digits and `_`, with `_` for anything else and before a leading digit. */
void names_put_plain(struct buf *out, struct span text);
/* The same for a label that a traced program chose: one that could be ours gets `tag_` first. */
void names_put_label(struct buf *out, struct span text);
