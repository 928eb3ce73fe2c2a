/*
 * A module's ECMA-335 metadata: as its file has it, or in the editable form that the runtime keeps
 * for a dynamic assembly and for one that was changed. A fault fails the reader.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/clr/runtime.h"

#define CLR_METADATA_TABLES 0x2c

struct clr_metadata {
    struct clr_reader *reader;
    uint64_t module;
    uint64_t base; /* of its image; 0 for an editable one */
    bool is_editable;
    bool all_wide;
    uint8_t wide_heaps;
    uint32_t row_counts[64];
    uint64_t tables[CLR_METADATA_TABLES];
    uint64_t texts;
    uint64_t blobs;
};

struct clr_blob {
    uint64_t address;
    uint32_t size;
};

struct clr_rows {
    uint32_t first;
    uint32_t count;
};

void clr_metadata_open(struct clr_metadata *metadata, const struct clr *clr,
                       struct clr_reader *reader, uint64_t module);
/* Namespace.Name, of a row of the TypeDef or the TypeRef table. */
void clr_metadata_put_type(const struct clr_metadata *metadata, uint32_t row, bool is_reference,
                           struct buf *out);
void clr_metadata_put_method(const struct clr_metadata *metadata, uint32_t row, struct buf *out);
void clr_metadata_put_field(const struct clr_metadata *metadata, uint32_t row, struct buf *out);
/* The name alone of the method that a call in IL has the token of. */
void clr_metadata_put_callee(const struct clr_metadata *metadata, uint32_t token, struct buf *out);
/* The offset in its image of a method's IL, or 0. */
uint32_t clr_metadata_body(const struct clr_metadata *metadata, uint32_t method);
void clr_metadata_put_assembly(const struct clr_metadata *metadata, struct buf *out);
/* The row of the type that this one is nested in, or 0. */
uint32_t clr_metadata_outer_type(const struct clr_metadata *metadata, uint32_t type);
/* False where the method is certainly another type's. */
bool clr_metadata_may_own(const struct clr_metadata *metadata, uint32_t type, uint32_t method);
struct clr_blob clr_metadata_signature(const struct clr_metadata *metadata, uint32_t method);
/* Of a type. In editable metadata only the count holds. */
struct clr_rows clr_metadata_fields(const struct clr_metadata *metadata, uint32_t type);
struct clr_rows clr_metadata_methods(const struct clr_metadata *metadata, uint32_t type);
struct clr_blob clr_metadata_field_signature(const struct clr_metadata *metadata, uint32_t field);
struct clr_blob clr_metadata_type_spec(const struct clr_metadata *metadata, uint32_t row);
/* A compressed number, as blobs have them. */
uint32_t clr_metadata_number(struct cursor *bytes);
