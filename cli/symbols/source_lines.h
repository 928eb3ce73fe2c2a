/* From a place in code to its line in a source file. Each debug file is opened on first need. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/base/map.h"

#define SOURCE_FRAMES_MOST 64

struct debug_files;

/* Its texts live as long as the debug files. */
struct source_line {
    const char *file;     /* the path as the compiler saw it, or NULL */
    const char *checksum; /* of that file, in hex, or "" */
    uint32_t line;        /* 0 where it is not known */
};

struct source_frame {
    const char *inlined; /* the function's symbol; NULL for the physical frame, which is the last */
    struct source_line line;
};

/* What is known of one place. Its key is the start of the build's id, and the place in that. */
struct source_answer {
    bool is_told; /* by the trace itself */
    VEC(struct source_frame) frames;
};

/* All zeros is an empty one. */
struct source_lines {
    bool without_folders; /* a source file is given by its name alone */
    struct map answers;
    struct map texts;
    struct map told_files; /* see line_events.h */
    struct map pdbs;       /* by id */
    struct map dwarfs;     /* by build id */
};

struct managed_place {
    /* As the traced process had it. For an assembly in a single-file bundle, the bundle's. */
    const char *module_path;
    const char *pdb_path; /* as the compiler wrote it into the assembly, or NULL */
    /* 40 hex digits: the 16 bytes of the CodeView entry's GUID and the 4 of its stamp, as stored.
     */
    const char *pdb_id;
    uint32_t token;  /* a method's; for an await, that of the state machine's MoveNext */
    uint32_t offset; /* in the method's IL; for an await, as from clr_await_number */
    bool is_await;
};

/* Code without a line of its own has that of the statement before it, or else the method's first.
 */
struct source_line source_lines_managed(struct debug_files *files,
                                        const struct managed_place *place);
/* For a place that has a line: its file's bytes, if the PDB holds them. They may be in `room`. */
struct cursor source_lines_embedded(struct debug_files *files, const struct managed_place *place,
                                    struct buf *room);
/*
 * The frames at an instruction of the ELF file that was at `path`, innermost first. There are none
 * where no DWARF tells of it. `address` is the file's own; for a caller, one within the call.
 */
const struct source_answer *source_lines_native(struct debug_files *files, const char *build_id,
                                                const char *path, uint64_t address);

/* Finds or adds. */
struct source_answer *source_lines_answer(struct source_lines *lines, uint64_t build,
                                          uint64_t place, bool *added);
/* A copy that lives as long as `lines`; NULL for NULL. */
const char *source_lines_keep(struct source_lines *lines, const char *text);
void source_lines_release(struct source_lines *lines);

/* What follows the last slash of either kind, as a program may have been built on Windows. */
const char *source_file_name(const char *path);
