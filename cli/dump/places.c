#include "cli/dump/places.h"

#include <glob.h>

#include "cli/symbols/mapped_file.h"
#include "cli/symbols/method_name.h"
#include "lib/base/file.h"
#include "lib/base/program_name.h"
#include "lib/clr/await_states.h"
#include "lib/clr/cast.h"
#include "lib/clr/code.h"
#include "lib/clr/deps.h"
#include "lib/clr/method.h"
#include "lib/clr/pdb.h"
#include "lib/clr/places.h"

/* An exception's stack is an array of bytes, with a count and a thread before its frames. */
#define TRACE_HEADER 16
#define TRACE_FRAME 32

enum key_kind {
    BY_CODE,
    BY_METHOD,
    BY_AWAIT,
};

/* Each folder is read once. Its key ends in a slash, which no assembly's name has. */
static void read_owners(struct map *owners, const char *path)
{
    int length = (int)(file_base_name(path) - path);
    bool is_new;
    map_add(owners, path, (size_t)length, &is_new);
    if (!is_new || *path != '/' || strcspn(path, "*?[") < (size_t)length)
        return;
    SCOPED_MEMORY char *pattern = text_format("%.*s*.deps.json", length, path);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        SCOPED(mapped_file) file = mapped_file_open(found.gl_pathv[i]);
        clr_deps_read(owners, file.bytes);
    }
    globfree(&found);
}

static char *module_of(const char *path)
{
    const char *file = file_base_name(path);
    size_t length = program_assembly_length(file);
    return text_format("%.*s", (int)(length ? length : strlen(file)), file);
}

struct function dump_classify(struct dump_process *process, const char *path, const char *name)
{
    SCOPED_MEMORY char *module = module_of(path);
    if (!strstr(path, "/shared/Microsoft."))
        read_owners(&process->owners, path);
    const struct map_entry *told = map_find(&process->owners, module, strlen(module));
    struct function facts = {.origin = ORIGIN_MANAGED};
    function_classify(&facts, told ? (enum selftrace_owner)told->value : SELFTRACE_OWNER_UNKNOWN,
                      module, name);
    return facts;
}

static struct source_line find_line(struct dump_process *process, const struct clr_method *method,
                                    uint32_t offset, bool is_await)
{
    SCOPED(buf) pdb = {0};
    if (!clr_pdb_put(&process->clr, method->module, &pdb))
        return (struct source_line){0};
    struct managed_place place = {.module_path = (const char *)method->path.data,
                                  .pdb_id = buf_text(&pdb),
                                  .token = method->token,
                                  .offset = offset,
                                  .is_await = is_await};
    place.pdb_path = place.pdb_id + strlen(place.pdb_id) + 1;
    return source_lines_managed(&process->debug_files, &place);
}

/* Code is compiled more than once, so a place is also kept by what is shown of it. */
static struct dump_place *intern(struct dump_process *process, struct dump_place place)
{
    SCOPED_MEMORY char *key = text_format("%s\n%u", place.name, place.source.line);
    struct map_entry *entry = map_add(&process->places, key, strlen(key), NULL);
    if (entry->pointer)
        free(place.name);
    else
        entry->pointer = memcpy(malloc(sizeof place), &place, sizeof place);
    return entry->pointer;
}

/* A negative offset has no line. */
static struct dump_place *describe(struct dump_process *process, uint64_t id, int32_t offset,
                                   bool is_await)
{
    SCOPED(clr_method) method = {0};
    if (!id || !clr_method_read(&method, &process->clr, id))
        return intern(process, (struct dump_place){strdup("[unknown]"), .facts.kind = CODE_MARKER});
    SCOPED(buf) name = {0};
    method_name_put(&name, buf_text(&method.type), buf_text(&method.name), NULL);
    SCOPED_MEMORY char *module = module_of(buf_text(&method.path));
    struct dump_place place = {.name = text_format("%s!%s", module, buf_text(&name)),
                               .facts =
                                   dump_classify(process, buf_text(&method.path), buf_text(&name))};
    if (offset >= 0)
        place.source = find_line(process, &method, (uint32_t)offset, is_await);
    return intern(process, place);
}

/* The statement of the method itself, also where another was inlined into it. */
static int32_t find_il(const struct dump_process *process, const struct clr_code *code, uint64_t at)
{
    SCOPED(clr_places) places = {0};
    clr_places_read(&places, &process->clr, code->debug_info, code->kind == CLR_CODE_PRECOMPILED);
    const struct clr_span *span = clr_places_find(&places, (uint32_t)(at - code->start));
    int32_t il = span ? span->il : CLR_NO_IL;
    for (uint32_t i = span ? span->inlined : 0; i != 0; i = places.inlined.items[i].caller)
        il = places.inlined.items[i].call;
    return il;
}

static const struct dump_place *find(struct dump_process *process, enum key_kind kind,
                                     uint64_t address, int32_t state)
{
    const uint64_t key[] = {kind, address, (uint32_t)state};
    const struct map_entry *known = map_find(&process->places, key, sizeof key);
    if (known)
        return known->pointer;
    struct dump_place *place;
    if (kind == BY_CODE) {
        struct clr_code code = clr_code_find(&process->clr, address);
        place = describe(process, code.method, code.method ? find_il(process, &code, address) : -1,
                         false);
    } else {
        uint64_t id = kind == BY_AWAIT ? clr_machine_method(&process->clr, address) : address;
        place = describe(process, id, clr_await_number(&process->clr, id, state), true);
    }
    return map_add(&process->places, key, sizeof key, NULL)->pointer = place;
}

const struct dump_place *dump_place_at(struct dump_process *process, uint64_t code)
{
    return find(process, BY_CODE, code, 0);
}

const struct dump_place *dump_place_of_method(struct dump_process *process, uint64_t method)
{
    return find(process, BY_METHOD, method, -1);
}

const struct dump_place *dump_place_of_await(struct dump_process *process, uint64_t machine,
                                             int32_t state)
{
    return find(process, BY_AWAIT, machine, state);
}

void dump_line_put(struct dump_process *process, uint64_t code, struct buf *out)
{
    struct source_line source = dump_place_at(process, code)->source;
    if (source.line != 0)
        buf_printf(out, " [%s @ %u]", source.file, source.line);
}

const char *dump_place_text(struct sheet *sheet, const struct dump_place *place)
{
    return place->source.line
               ? sheet_format(sheet, "%s %s:%u", place->name, source_file_name(place->source.file),
                              place->source.line)
               : place->name;
}

void dump_place_list(struct sheet *sheet, const char *key, const struct dump_place *place)
{
    struct source_line source = place ? place->source : (struct source_line){0};
    sheet_value(sheet, key, AS_TEXT(place ? place->name : NULL));
    sheet_value(sheet, "file", AS_TEXT(source.file));
    sheet_value(sheet, "line", known_if(source.line, AS_COUNT(source.line)));
}

void dump_thread_places(struct dump_process *process, uint32_t os_id, dump_places *out)
{
    SCOPED_MEMORY dac_frames frames = {0};
    dac_walk_stack(&process->dac, os_id, false, &frames);
    VEC_FOREACH (frame, &frames) {
        uint64_t method = 0;
        if (!frame->record) /* a caller's address is that after its call */
            VEC_PUSH(out, dump_place_at(process, frame->code - (frame != frames.items)));
        else if (DAC_CALL(process->dac.sos, DAC_FRAME_METHOD, frame->record, DAC_OUT(&method)))
            VEC_PUSH(out, dump_place_of_method(process, method));
    }
}

/* Without its deps.json a package passes for the user's code, but it seldom comes with a PDB. */
const struct dump_place *dump_places_blame(const dump_places *places)
{
    const struct dump_place *best = NULL;
    VEC_FOREACH (place, places)
        if ((*place)->facts.kind == CODE_USER &&
            (!best || (!best->source.line && (*place)->source.line)))
            best = *place;
    return best;
}

void dump_thrown_read(struct dump_process *process, uint64_t exception, dump_thrown_list *frames)
{
    uint64_t trace = dump_reference(process, exception, "_stackTrace");
    /* With dynamic methods in it, it is the first item of an array that keeps those alive. */
    if (trace && dump_word(process, trace) == process->common.object_array)
        trace = dump_word(process, trace + CLR_ARRAY_ITEMS);
    uint32_t count = (uint32_t)dump_word(process, trace + CLR_ARRAY_ITEMS);
    count = trace ? MIN(count, dump_length(process, trace) / TRACE_FRAME) : 0;
    for (uint64_t i = 0; i < MIN(count, UINT16_MAX); i++) {
        uint64_t at = trace + CLR_ARRAY_ITEMS + TRACE_HEADER + i * TRACE_FRAME;
        VEC_PUSH(frames,
                 (struct dump_thrown){dump_word(process, at), dump_word(process, at + sizeof at),
                                      dump_word(process, at + 2 * sizeof at)});
    }
}
