/* Builds the definition of an event type, in the form that nettrace_writer_type takes. */
#pragma once

#include "lib/base/buf.h"

/* The format's type codes. */
enum definition_type {
    DEFINITION_BOOL32 = 3,
    DEFINITION_U8 = 6,
    DEFINITION_U16 = 8,
    DEFINITION_I32 = 9,
    DEFINITION_U32 = 10,
    DEFINITION_I64 = 11,
    DEFINITION_U64 = 12,
    DEFINITION_DOUBLE = 14,
    DEFINITION_GUID = 17,
    DEFINITION_STRING = 18, /* NUL-terminated UTF-16 */
};

struct definition_field {
    enum definition_type type;
    const char *name;
};

struct definition {
    const char *provider;
    const char *name; /* NULL or "" for an event that readers know by its id */
    uint32_t event_id;
    uint32_t version;
    uint32_t level;
    uint64_t keywords;
    const struct definition_field *fields; /* ends at a NULL name; may be NULL */
};

/* Appends to `out`. */
void definition_write(const struct definition *definition, struct buf *out);
