/*
 * libdw finds a unit only through an index that clang leaves out, and a function only by a walk of
 * its whole unit. So both are indexed here, the functions of a unit when it is first asked for.
 */
#include "cli/symbols/dwarf_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "cli/symbols/debug_files.h"
#include "cli/symbols/ranges.h"
#include "lib/base/file.h"

#define MAX_SCOPES 256

struct dwarf_lines {
    int fd;
    Dwarf *dwarf;
    struct ranges units;  /* a range's `owner` is the offset of its entry */
    struct map functions; /* a unit's offset to its ranges */
};

/* The linker leaves the code that it has dropped at 0. */
static int add_ranges(Dwarf_Die *entry, void *context)
{
    struct ranges *ranges = context;
    struct range range = {.owner = dwarf_dieoffset(entry)};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;) {
        if (range.start != 0 && range.start < range.end)
            VEC_PUSH(&ranges->all, range);
    }
    return DWARF_CB_OK;
}

struct dwarf_lines *dwarf_lines_open(const char *path)
{
    int fd = debug_file_open(path);
    Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
    if (!dwarf) {
        file_close(fd);
        return NULL;
    }
    struct dwarf_lines *lines = malloc(sizeof *lines);
    *lines = (struct dwarf_lines){.fd = fd, .dwarf = dwarf};
    size_t header_size;
    for (Dwarf_Off at = 0, next;
         dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0; at = next) {
        Dwarf_Die unit;
        if (dwarf_offdie(dwarf, at + header_size, &unit))
            add_ranges(&unit, &lines->units);
    }
    ranges_index(&lines->units);
    return lines;
}

static const struct range *find_entry(const struct dwarf_lines *lines, const struct ranges *ranges,
                                      uint64_t address, Dwarf_Die *entry)
{
    bool by_time;
    const struct range *range = ranges_find(ranges, address, 0, &by_time);
    return range && dwarf_offdie(lines->dwarf, range->owner, entry) ? range : NULL;
}

static const struct ranges *functions_of(struct dwarf_lines *lines, Dwarf_Die *unit)
{
    struct map_entry *entry = map_add_u64(&lines->functions, dwarf_dieoffset(unit), NULL);
    if (!entry->pointer) {
        entry->pointer = calloc(1, sizeof(struct ranges));
        dwarf_getfuncs(unit, add_ranges, entry->pointer, 0);
        ranges_index(entry->pointer);
    }
    return entry->pointer;
}

/* Steps into the block or the inlined call that holds the address. */
static bool enter(Dwarf_Die *scope, uint64_t address)
{
    for (int end = dwarf_child(scope, scope); end == 0; end = dwarf_siblingof(scope, scope)) {
        if (dwarf_tag(scope) != DW_TAG_subprogram && dwarf_haspc(scope, address) > 0)
            return true;
    }
    return false;
}

static const char *name_of(Dwarf_Die *call)
{
    Dwarf_Attribute room;
    const char *name = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &room));
    name = name ? name : dwarf_diename(call);
    return name && name[0] ? name : "[inlined]";
}

static struct source_line line_of_call(Dwarf_Die *unit, Dwarf_Die *call)
{
    Dwarf_Attribute room;
    Dwarf_Word file;
    Dwarf_Word line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &room), &file) != 0 ||
        dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &room), &line) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct source_line){0};
    return (struct source_line){dwarf_filesrc(files, file, NULL, NULL), "", (uint32_t)line};
}

static struct source_line line_at(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return (struct source_line){0};
    return (struct source_line){dwarf_linesrc(row, NULL, NULL), "", (uint32_t)line};
}

size_t dwarf_lines_find(struct dwarf_lines *lines, uint64_t address,
                        struct source_frame frames[SOURCE_FRAMES_MOST])
{
    Dwarf_Die unit;
    Dwarf_Die scope;
    const struct range *function =
        find_entry(lines, &lines->units, address, &unit)
            ? find_entry(lines, functions_of(lines, &unit), address, &scope)
            : NULL;
    if (!function || function->start == address)
        return 0;
    /* From the array's end, as the outermost comes first. */
    struct source_frame *frame = &frames[SOURCE_FRAMES_MOST - 1];
    frame->inlined = NULL;
    for (size_t depth = 0; depth < MAX_SCOPES && enter(&scope, address); depth++) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        /* Where there are too many, the innermost takes its caller's place. */
        frame->line = line_of_call(&unit, &scope);
        frame -= frame > frames;
        frame->inlined = name_of(&scope);
    }
    frame->line = line_at(&unit, address);
    size_t count = (size_t)(frames + SOURCE_FRAMES_MOST - frame);
    memmove(frames, frame, count * sizeof *frame);
    return count;
}

void dwarf_lines_close(struct dwarf_lines *lines)
{
    if (!lines)
        return;
    MAP_FOREACH (entry, &lines->functions) {
        ranges_release(entry->pointer);
        free(entry->pointer);
    }
    map_release(&lines->functions);
    ranges_release(&lines->units);
    dwarf_end(lines->dwarf);
    file_close(lines->fd);
    free(lines);
}
