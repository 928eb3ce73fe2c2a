/* Writes the Context event, which says whose work the record after it is. */
#pragma once

#include "agent/encode/names.h"

/* The record that a context describes. */
struct context_subject {
    uint64_t thread_id;
    uint64_t time;
    uint64_t stack_time;
    size_t frame_count;
};

/* As a record is queued: the longer the look at code that can be freed waits, the less it proves.
 */
void context_identify(const struct sample_context *context, uint64_t time);
/* Just before the record. It writes nothing for NULL, and changes `names->ids`. */
void context_write(const struct sample_context *context, struct chunk *chunk, struct names *names,
                   struct context_subject subject);

/* A context that can be written again, in any chunk. All zeros is none. */
struct kept_context {
    struct buf bytes;
    uint64_t time;
};

void kept_context_set(struct kept_context *kept, const struct sample *sample);
bool kept_context_is(const struct kept_context *kept, const struct sample_context *context);
/* NULL for none. */
const struct sample_context *kept_context_get(const struct kept_context *kept);
