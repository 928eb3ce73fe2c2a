#include "cli/symbols/source_lines.h"

#include <stdio.h>

#include "cli/symbols/debug_files.h"
#include "cli/symbols/dwarf_lines.h"
#include "cli/symbols/pdb_containers.h"
#include "cli/symbols/pdb_files.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define MAX_CHECKSUM 64

const char *source_file_name(const char *path)
{
    for (const char *next; (next = strpbrk(path, "/\\"));)
        path = next + 1;
    return path;
}

const char *source_lines_keep(struct source_lines *lines, const char *text)
{
    struct map_entry *entry = text ? map_add(&lines->texts, text, strlen(text), NULL) : NULL;
    if (entry && !entry->pointer)
        entry->pointer = strdup(text);
    return entry ? entry->pointer : NULL;
}

struct source_answer *source_lines_answer(struct source_lines *lines, uint64_t build,
                                          uint64_t place, bool *added)
{
    const uint64_t key[] = {build, place};
    struct map_entry *entry = map_add(&lines->answers, key, sizeof key, added);
    if (!entry->pointer)
        entry->pointer = calloc(1, sizeof(struct source_answer));
    return entry->pointer;
}

/* Both kinds of id are hashes or random. */
static uint64_t start_of_id(const char *id)
{
    char digits[2 * sizeof(uint64_t) + 1];
    snprintf(digits, sizeof digits, "%.16s", id);
    return strtoull(digits, NULL, 16);
}

static void add_frame(struct source_lines *lines, struct source_answer *answer,
                      struct source_frame frame)
{
    struct source_line *line = &frame.line;
    if (!line->file || line->line == 0)
        *line = (struct source_line){0};
    else if (lines->without_folders)
        line->file = source_file_name(line->file);
    frame.inlined = source_lines_keep(lines, frame.inlined);
    line->file = source_lines_keep(lines, line->file);
    line->checksum = source_lines_keep(lines, line->checksum);
    VEC_PUSH(&answer->frames, frame);
}

static const struct pdb *pdb_of(struct debug_files *files, const struct managed_place *place)
{
    bool is_new;
    struct map_entry *entry =
        map_add(&files->lines.pdbs, place->pdb_id, strlen(place->pdb_id), &is_new);
    if (is_new) {
        struct pdb_file *file = entry->pointer = calloc(1, sizeof *file);
        if (!pdb_file_find(file, files, place))
            buf_release(&file->bytes);
    }
    const struct pdb_file *file = entry->pointer;
    return file->bytes.size > 0 ? &file->pdb : NULL;
}

static struct pdb_line line_in(const struct pdb *pdb, const struct managed_place *place)
{
    return (place->is_await ? pdb_await_line : pdb_line_at)(pdb, place->token, place->offset);
}

static void read_pdb(struct source_lines *lines, struct source_answer *answer,
                     const struct pdb *pdb, const struct managed_place *place)
{
    struct pdb_line found = line_in(pdb, place);
    SCOPED(buf) path = {0}, checksum = {0};
    struct cursor hash = pdb_put_document(pdb, found.document, &path);
    for (size_t i = 0; i < MIN(hash.left, MAX_CHECKSUM); i++)
        buf_printf(&checksum, "%02x", hash.at[i]);
    if (found.line != 0 && path.size > 0)
        add_frame(lines, answer,
                  (struct source_frame){NULL, {buf_text(&path), buf_text(&checksum), found.line}});
}

struct source_line source_lines_managed(struct debug_files *files,
                                        const struct managed_place *place)
{
    const char *id = place->pdb_id;
    if (!id || strspn(id, HEX_DIGITS) != 2 * (size_t)PDB_ID_SIZE || id[2 * (size_t)PDB_ID_SIZE])
        return (struct source_line){0};
    bool is_new;
    struct source_answer *answer = source_lines_answer(
        &files->lines, start_of_id(id),
        (uint64_t)place->is_await << 63 | (uint64_t)place->token << 32 | place->offset, &is_new);
    const struct pdb *pdb = is_new ? pdb_of(files, place) : NULL;
    if (pdb)
        read_pdb(&files->lines, answer, pdb, place);
    return answer->frames.count > 0 ? answer->frames.items[0].line : (struct source_line){0};
}

struct cursor source_lines_embedded(struct debug_files *files, const struct managed_place *place,
                                    struct buf *room)
{
    const struct pdb *pdb = pdb_of(files, place);
    return pdb ? source_unpack(pdb_embedded_source(pdb, line_in(pdb, place).document), room)
               : (struct cursor){.failed = true};
}

static struct dwarf_lines *dwarf_of(struct debug_files *files, const char *build_id,
                                    const char *path)
{
    bool is_new;
    struct map_entry *entry = map_add(&files->lines.dwarfs, build_id, strlen(build_id), &is_new);
    SCOPED_MEMORY char *found = is_new ? debug_files_dwarf(files, build_id, path) : NULL;
    if (found)
        entry->pointer = dwarf_lines_open(found);
    return entry->pointer;
}

const struct source_answer *source_lines_native(struct debug_files *files, const char *build_id,
                                                const char *path, uint64_t address)
{
    bool is_new;
    struct source_answer *answer =
        source_lines_answer(&files->lines, start_of_id(build_id), address, &is_new);
    struct dwarf_lines *dwarf = is_new ? dwarf_of(files, build_id, path) : NULL;
    struct source_frame frames[SOURCE_FRAMES_MOST];
    size_t count = dwarf ? dwarf_lines_find(dwarf, address, frames) : 0;
    for (size_t i = 0; i < count; i++)
        add_frame(&files->lines, answer, frames[i]);
    return answer;
}

static void release_owning(struct map *map)
{
    MAP_FOREACH (entry, map)
        free(entry->pointer);
    map_release(map);
}

void source_lines_release(struct source_lines *lines)
{
    MAP_FOREACH (entry, &lines->answers)
        VEC_RELEASE(&((struct source_answer *)entry->pointer)->frames);
    MAP_FOREACH (entry, &lines->pdbs)
        buf_release(&((struct pdb_file *)entry->pointer)->bytes);
    MAP_FOREACH (entry, &lines->dwarfs)
        dwarf_lines_close(entry->pointer);
    release_owning(&lines->answers);
    release_owning(&lines->texts);
    release_owning(&lines->told_files);
    release_owning(&lines->pdbs);
    map_release(&lines->dwarfs);
}
