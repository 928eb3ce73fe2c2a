/* Counts lost events by the gaps in each thread's sequence numbers. All zeros is a fresh one. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/map.h"

struct nettrace_sequences {
    struct map threads; /* a thread's id to its last number */
    struct map_entry *current;
    uint64_t current_thread;
    bool forgot; /* a thread that is not in the map may have had events */
};

/* Makes `thread` the current one. `next` is the number of its coming event. */
bool nettrace_sequences_switch(struct nettrace_sequences *sequences, uint64_t thread,
                               uint32_t next);
/* Makes `thread` the current one, with `number` as its last, and adds what that shows to `lost`. */
bool nettrace_sequences_reach(struct nettrace_sequences *sequences, uint64_t thread,
                              uint32_t number, uint64_t *lost);
void nettrace_sequences_drop_current(struct nettrace_sequences *sequences);
/* Reads `count` pairs of a thread and its last number, and adds what they show to `lost`. */
bool nettrace_sequences_checkpoint(struct nettrace_sequences *sequences, struct cursor *pairs,
                                   uint32_t count, uint64_t *lost);
void nettrace_sequences_release(struct nettrace_sequences *sequences);

/* Numbers wrap around, and a step backward is a new thread with an old one's id. */
static inline uint32_t nettrace_sequences_gap(uint32_t from, uint32_t to)
{
    return to - from <= INT32_MAX ? to - from : 0;
}

/* Notes an event, and adds those missing before it to `lost`. False without memory. */
static inline bool nettrace_sequences_note(struct nettrace_sequences *sequences, uint64_t thread,
                                           uint32_t number, uint64_t *lost)
{
    if ((!sequences->current || sequences->current_thread != thread) &&
        !nettrace_sequences_switch(sequences, thread, number))
        return false;
    if (number != 1)
        *lost += nettrace_sequences_gap((uint32_t)sequences->current->value, number - 1);
    sequences->current->value = number;
    return true;
}
