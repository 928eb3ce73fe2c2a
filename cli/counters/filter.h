/* Which readings a list of counters means, and which of its choices have had none. */
#pragma once

#include "lib/counters/decoder.h"
#include "lib/counters/list.h"

/* Set `list` and zero the rest. */
struct counter_filter {
    const struct counter_list *list;
    struct map meters;  /* sources that have an instrument */
    struct map matched; /* indexes of choices */
};

/*
 * Takes an instrument or a reading. Of a source that is chosen whole, a Meter hides the
 * EventCounters, as in dotnet-counters; one that is named is never hidden.
 */
bool counter_filter_passes(struct counter_filter *filter, const struct counter_reading *reading);
/* Appends the choices that nothing has matched, as a list. */
void counter_filter_put_unmatched(const struct counter_filter *filter, struct buf *out);
void counter_filter_release(struct counter_filter *filter);
