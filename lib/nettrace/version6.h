/* The numbers of version 6 of the format, for its reader and its writer. */
#pragma once

#include "lib/base/cursor.h"

#define NETTRACE6_SIZE_BITS 24 /* of a block's header; the kind is above them */

enum nettrace6_block {
    NETTRACE6_END,
    NETTRACE6_TRACE,
    NETTRACE6_EVENTS,
    NETTRACE6_METADATA,
    NETTRACE6_SEQUENCE_POINT,
    NETTRACE6_STACKS,
    NETTRACE6_THREADS,
    NETTRACE6_REMOVED_THREADS,
    NETTRACE6_LABELS,
};

enum nettrace6_thread_entry {
    NETTRACE6_THREAD_NAME = 1,
    NETTRACE6_THREAD_PROCESS_ID,
    NETTRACE6_THREAD_ID,
    NETTRACE6_THREAD_PAIR,
};

enum nettrace6_label {
    NETTRACE6_LABEL_ACTIVITY = 1,
    NETTRACE6_LABEL_RELATED_ACTIVITY,
    NETTRACE6_LABEL_TRACE_ID,
    NETTRACE6_LABEL_SPAN_ID,
    NETTRACE6_LABEL_TEXT,
    NETTRACE6_LABEL_NUMBER,
    NETTRACE6_LABEL_OPCODE,
    NETTRACE6_LABEL_KEYWORDS,
    NETTRACE6_LABEL_LEVEL,
    NETTRACE6_LABEL_VERSION,
    NETTRACE6_LABEL_IS_LAST = 0x80,
};

enum nettrace6_type_entry {
    NETTRACE6_TYPE_OPCODE = 1,
    NETTRACE6_TYPE_KEYWORDS = 3,
    NETTRACE6_TYPE_MESSAGE,
    NETTRACE6_TYPE_DESCRIPTION,
    NETTRACE6_TYPE_PAIR,
    NETTRACE6_TYPE_PROVIDER_GUID,
    NETTRACE6_TYPE_LEVEL,
    NETTRACE6_TYPE_VERSION,
};

#define NETTRACE6_KEY_PROCESS_ID "ProcessId"
#define NETTRACE6_KEY_PROCESSORS "HardwareThreadCount"
#define NETTRACE6_KEY_PERIOD "ExpectedCPUSamplingRate" /* nanoseconds between two samples */

static inline struct cursor nettrace6_string(struct cursor *cursor)
{
    return cursor_split(cursor, cursor_varuint(cursor));
}
