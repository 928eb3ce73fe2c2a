#include "agent/runtime/stack_change.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_WORDS = 256 /* beyond these, a stack is a new base */
};

struct stack_base {
    atomic_uint users;
    struct saved_stack *saved;
};

struct changed_word {
    size_t offset;
    uint64_t value;
};

struct stack_change {
    struct stack_base *base;
    size_t count;
    struct changed_word words[];
};

static _Atomic size_t total_size;

static void base_leave(struct stack_base *base)
{
    if (!base || --base->users > 0)
        return;
    total_size -= saved_stack_size(base->saved);
    saved_stack_free(base->saved);
    free(base);
}

static size_t size_for(size_t count)
{
    return sizeof(struct stack_change) + count * sizeof(struct changed_word);
}

/* Returns how many words differ, or SIZE_MAX where `base` is of no use. `words` may be NULL. */
static size_t compare(const struct stack_base *base, const struct saved_stack *saved,
                      struct changed_word *words)
{
    size_t size = saved_stack_size(saved), count = 0;
    if (!base || saved_stack_size(base->saved) != size || size % sizeof(uint64_t) != 0)
        return SIZE_MAX;
    for (size_t offset = 0; offset < size && count <= MOST_WORDS; offset += sizeof(uint64_t)) {
        uint64_t value;
        memcpy(&value, (const char *)saved + offset, sizeof value);
        if (memcmp(&value, (const char *)base->saved + offset, sizeof value) == 0)
            continue;
        if (words)
            words[count] = (struct changed_word){offset, value};
        count++;
    }
    return count <= MOST_WORDS ? count : SIZE_MAX;
}

struct stack_change *stack_change_make(struct stack_history *history, struct saved_stack *saved)
{
    struct stack_base *base = atomic_exchange(&history->base, NULL);
    size_t count = compare(base, saved, NULL);
    if (count == SIZE_MAX) {
        base_leave(base);
        base = malloc(sizeof *base);
        if (!base) {
            saved_stack_free(saved);
            return NULL;
        }
        *base = (struct stack_base){1, saved};
        total_size += saved_stack_size(saved);
        saved = NULL;
        count = 0;
    }
    struct stack_change *change = malloc(size_for(count));
    if (change) {
        *change = (struct stack_change){base, count};
        if (saved)
            compare(base, saved, change->words);
        base->users++;
        total_size += size_for(count);
    }
    saved_stack_free(saved);
    history->base = base;
    return change;
}

struct saved_stack *stack_change_apply(struct stack_change *change)
{
    if (!change)
        return NULL;
    size_t size = saved_stack_size(change->base->saved);
    char *saved = malloc(size);
    if (saved)
        memcpy(saved, change->base->saved, size);
    for (size_t i = 0; saved && i < change->count; i++)
        memcpy(saved + change->words[i].offset, &change->words[i].value, sizeof(uint64_t));
    total_size -= size_for(change->count);
    base_leave(change->base);
    free(change);
    return (struct saved_stack *)saved;
}

void stack_history_forget(struct stack_history *history)
{
    if (history->base)
        base_leave(atomic_exchange(&history->base, NULL));
}

size_t stack_changes_size(void)
{
    return total_size;
}
