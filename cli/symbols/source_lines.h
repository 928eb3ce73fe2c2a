/* From a place in code to its line in a source file. Each debug file is opened on first need. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct debug_files;

/* Its texts live as long as the debug files. */
struct source_line {
    const char *file;     /* the path as the compiler saw it, or NULL */
    const char *checksum; /* of that file, in hex, or "" */
    uint32_t line;        /* 0 where it is not known */
};

struct managed_place {
    /* As the traced process had it. For an assembly in a single-file bundle, the bundle's. */
    const char *module_path;
    const char *pdb_path; /* as the compiler wrote it into the assembly, or NULL */
    /* 40 hex digits: the 16 bytes of the CodeView entry's GUID and the 4 of its stamp, as stored.
     */
    const char *pdb_id;
    uint32_t token;  /* a method's; for an await, that of the state machine's MoveNext */
    uint32_t offset; /* in the method's IL; for an await, the state machine's state */
    bool is_await;
};

/* Code without a line of its own has that of the statement before it, or else the method's first.
 */
struct source_line source_lines_managed(struct debug_files *files,
                                        const struct managed_place *place);
