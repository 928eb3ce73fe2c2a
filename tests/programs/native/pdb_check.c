// link: st_cli
/* `pdb_check MODULE NAME.pdb` answers each line of tests/trace_check/PdbLines.cs in the same form.
 */
#include <stdio.h>

#include "cli/symbols/debug_files.h"

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    SCOPED(warnings) warnings = {0};
    SCOPED(debug_files) files = {.warnings = &warnings};
    SCOPED_MEMORY char *text = NULL;
    for (size_t room = 0; getline(&text, &room, stdin) > 0;) {
        char *rest = text;
        struct managed_place place = {words[1], words[2], .pdb_id = strsep(&rest, " ")};
        place.token = (uint32_t)strtoul(rest, &rest, 10);
        place.offset = (uint32_t)strtoul(rest, &rest, 10);
        place.is_await = strtoul(rest, &rest, 10);
        struct source_line found = source_lines_managed(&files, &place);
        if (found.file)
            printf("%s %u %u %d %u %s %s\n", place.pdb_id, place.token, place.offset,
                   place.is_await, found.line, found.checksum, found.file);
    }
    warnings_say(&warnings);
    return 0;
}
