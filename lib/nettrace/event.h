/* An event and its type, as the reader gives them and the writer takes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct nettrace_field; /* in lib/nettrace/fields.h */
struct sample_context; /* the agent's */

struct nettrace_type {
    uint32_t index; /* dense, from 0, among the types of one reader; never reused */
    const char *provider;
    const char *name; /* "" for the runtime's own events, which carry no description */
    uint32_t event_id;
    uint32_t version;
    uint32_t level;
    uint8_t opcode;
    uint64_t keywords;
    const struct nettrace_field *fields;
    size_t field_count;
    unsigned texts; /* of a reader that masks: what its masker located */
    /* The version 4 metadata payload after its leading id: what a writer needs to repeat it.
     * Of a type from version 6, its row after the id. */
    const uint8_t *definition;
    size_t definition_size;
};

struct nettrace_event {
    const struct nettrace_type *type;
    uint64_t timestamp; /* in the trace's ticks; the agent's are clock_now() */
    uint64_t thread_id;
    uint32_t process_id;
    uint32_t processor;
    uint8_t activity_id[16];
    uint8_t related_activity_id[16];
    const uint64_t *frames; /* leaf first */
    uint32_t frame_count;
    /* From one reader, equal serials mean equal frames, so work on a stack can be cached. 0: none.
     */
    uint64_t stack_serial;
    const uint8_t *payload;
    uint64_t payload_offset; /* from a reader: where it lies in the stream */
    uint32_t payload_size;
    uint32_t pointer_size;   /* from a reader: the header's */
    bool sorted;             /* from a reader: no later event of the stream is older */
    const char *thread_name; /* from a reader of version 6, with a thread's first event; or NULL */
    const struct sample_context *context; /* of a stack that the agent has walked; or NULL */
};

struct nettrace_header {
    uint32_t format_version;
    uint64_t start_unix_ms; /* the UTC time at start_ticks */
    uint64_t start_ticks;
    uint64_t ticks_per_second;
    uint32_t pointer_size;
    uint32_t process_id;
    uint32_t processor_count;
    uint32_t sampling_period_ns;
};
