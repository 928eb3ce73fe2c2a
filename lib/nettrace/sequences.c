#include "lib/nettrace/sequences.h"

#include "lib/nettrace/limits.h"

/* A sequence point lists every live thread. The others are dropped once they are this many. */
#define DEAD_THREADS_KEPT 1024
#define LISTED (UINT64_C(1) << 32)

bool nettrace_sequences_switch(struct nettrace_sequences *sequences, uint64_t thread, uint32_t next)
{
    if (sequences->threads.count >= NETTRACE_MAX_THREADS) {
        map_clear(&sequences->threads);
        sequences->forgot = true;
    }
    bool added;
    sequences->current = map_add_u64(&sequences->threads, thread, &added);
    sequences->current_thread = thread;
    if (added && sequences->forgot)
        sequences->current->value = next - 1;
    return sequences->current != NULL;
}

bool nettrace_sequences_reach(struct nettrace_sequences *sequences, uint64_t thread,
                              uint32_t number, uint64_t *lost)
{
    if (!nettrace_sequences_switch(sequences, thread, number + 1))
        return false;
    uint32_t last = (uint32_t)sequences->current->value;
    uint32_t gap = nettrace_sequences_gap(last, number);
    *lost += gap;
    sequences->current->value = last + gap;
    return true;
}

void nettrace_sequences_drop_current(struct nettrace_sequences *sequences)
{
    map_remove(&sequences->threads, sequences->current);
    sequences->current = NULL;
}

static void drop_dead_threads(struct nettrace_sequences *sequences)
{
    MAP_FOREACH (entry, &sequences->threads) {
        if (!(entry->value & LISTED))
            map_remove(&sequences->threads, entry);
        entry->value &= ~LISTED;
    }
    sequences->current = NULL;
}

bool nettrace_sequences_checkpoint(struct nettrace_sequences *sequences, struct cursor *pairs,
                                   uint32_t count, uint64_t *lost)
{
    bool sweep = count > 0 && sequences->threads.count > (size_t)count + DEAD_THREADS_KEPT;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t thread = cursor_u64(pairs);
        uint32_t number = cursor_u32(pairs);
        if (!nettrace_sequences_reach(sequences, thread, number, lost))
            return false;
        sequences->current->value |= sweep ? LISTED : 0;
    }
    if (sweep)
        drop_dead_threads(sequences);
    return true;
}

void nettrace_sequences_release(struct nettrace_sequences *sequences)
{
    map_release(&sequences->threads);
}
