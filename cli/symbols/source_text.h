/*
 * The text of a source file. Only a file with the compiler's checksum is ever taken, so a trace can
 * bring to the screen nothing that its author did not have already.
 */
#pragma once

#include "cli/symbols/source_lines.h"
#include "lib/base/vec.h"

/* All zeros is an empty one. */
struct source_text {
    char *path;        /* where it was found, or NULL */
    bool is_embedded;  /* it came from the PDB, and `path` is the compiler's */
    bool has_changed;  /* it was not found, but a file of its name was */
    VEC(char *) lines; /* with spaces for tabs; line 1 is the first */
};

/*
 * Looks at `path`, and for ever shorter ends of it in the current folder and in those of `files`.
 * Then in the PDB of `place`, which is one in that file or NULL. `checksum` is SHA-256 or SHA-1, in
 * hex.
 */
void source_text_find(struct source_text *text, const char *path, const char *checksum,
                      struct debug_files *files, const struct managed_place *place);
void source_text_release(struct source_text *text);
