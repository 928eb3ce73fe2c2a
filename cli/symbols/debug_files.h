/* Names for stripped native code, from files that have the same build id. */
#pragma once

#include "cli/base/warnings.h"
#include "cli/symbols/source_lines.h"
#include "lib/base/error.h"

/* Set the first five members and zero the rest. */
struct debug_files {
    const char *folders;       /* between colons, or NULL */
    const char *server;        /* a debuginfod's URL, or NULL */
    const char *symbol_server; /* the URL of one in Microsoft's layout, or NULL */
    struct warnings *warnings;
    const char
        *root; /* or NULL: where else a traced path may start, for a process in a container */
    struct source_lines lines;
    struct map by_build_id;
    bool server_failed, symbol_server_failed;
};

/*
 * The symbol at an address of the ELF file that was at `path`, or NULL. It lives as long as
 * `files`. With neither folders nor a server, nothing is looked for.
 */
const char *debug_files_symbol(struct debug_files *files, const char *build_id, const char *path,
                               uint64_t address);
/*
 * The path of a file with the DWARF of that one, which the caller frees, or NULL. With neither
 * folders nor a server it looks only beside the file: the system's would slow every report down.
 */
char *debug_files_dwarf(struct debug_files *files, const char *build_id, const char *path);
void debug_files_release(struct debug_files *files);

/* Whether a server that gave this path or this error is not to be asked again, with a warning. */
bool debug_files_gave_up(struct debug_files *files, const char *path, const struct error *error);
/* For a path that may come from a trace: -1 for all but a regular file. */
int debug_file_open(const char *path);
