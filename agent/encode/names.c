#include "agent/encode/names.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/code/code_map.h"
#include "agent/code/managed_pdbs.h"
#include "agent/code/owners.h"
#include "lib/events/selftrace_events.h"

/* A chunk that never rotates, in a host that keeps making code, then repeats some names. */
#define MAX_REMEMBERED_FUNCTIONS 65536
/* Without this flag, TraceEvent takes no name from a method's event. */
#define METHOD_JITTED 0x8U

static const char *const marker_names[SELFTRACE_MARKER_COUNT] = {
    [SELFTRACE_MARKER_IDLE] = "(idle)",     [SELFTRACE_MARKER_TRUNCATED] = "[truncated]",
    [SELFTRACE_MARKER_BROKEN] = "[broken]", [SELFTRACE_MARKER_UNKNOWN_STACK] = "[unknown stack]",
    [SELFTRACE_MARKER_AGENT] = "[agent]",   [SELFTRACE_MARKER_UNSAMPLED] = "[unsampled]",
    [SELFTRACE_MARKER_STUB] = "[stub]",     [SELFTRACE_MARKER_UNKNOWN_CODE] = "[unknown code]",
};

void function_ids_copy(struct function_ids *ids, const struct function_ids *from)
{
    ids->count = 0;
    if (from->count == 0 || !VEC_RESERVE(ids, from->count))
        return;
    memcpy(ids->items, from->items, from->count * sizeof *ids->items);
    ids->count = from->count;
}

bool function_ids_equal(const struct function_ids *a, const struct function_ids *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

void names_release(struct names *names)
{
    map_release(&names->functions);
    map_release(&names->native_modules);
    map_release(&names->managed_modules);
    VEC_RELEASE(&names->ids);
    VEC_RELEASE(&names->addresses);
}

void names_forget(struct names *names)
{
    map_clear(&names->functions);
    map_clear(&names->native_modules);
    map_clear(&names->managed_modules);
    names->marker_mapping = 0;
}

/* Stores `value`. Without memory to do so, the only harm is that a name is written again. */
static void remember(struct map *map, uint64_t key, uint64_t value)
{
    struct map_entry *entry = map_add_u64(map, key, NULL);
    if (entry)
        entry->value = value;
}

static uint64_t write_mapping(struct names *names, struct chunk *chunk,
                              const struct native_module *module)
{
    uint64_t id = ++names->last_id;
    bool has_build_id = module->build_id && *module->build_id;
    if (has_build_id) {
        char json[256];
        snprintf(json, sizeof json, "{\"type\":\"ELF\",\"build_id\":\"%.200s\"}", module->build_id);
        buf_put_varuint(&chunk->payload, id);
        chunk_put_utf8(chunk, json);
        chunk_put_utf8(chunk, ""); /* the version */
        chunk_write(chunk, OWN_MAPPING_METADATA);
    }
    buf_put_varuint(&chunk->payload, id);
    buf_put_varuint(&chunk->payload, module->start);
    buf_put_varuint(&chunk->payload, module->end);
    buf_put_varuint(&chunk->payload, module->file_address);
    chunk_put_utf8(chunk, module->path);
    buf_put_varuint(&chunk->payload, has_build_id ? id : 0);
    chunk_write(chunk, OWN_MAPPING);
    return id;
}

static void write_symbol(struct names *names, struct chunk *chunk, uint64_t mapping,
                         const struct code_name *code)
{
    buf_put_varuint(&chunk->payload, ++names->last_id);
    buf_put_varuint(&chunk->payload, mapping);
    buf_put_varuint(&chunk->payload, code->start);
    /* TraceEvent includes the end: one byte more would give this name to the next function. */
    buf_put_varuint(&chunk->payload, code->start + MAX(code->size, 1) - 1);
    chunk_put_utf8(chunk, code->name);
    chunk_write(chunk, OWN_SYMBOL);
}

static void write_native(struct names *names, struct chunk *chunk, const struct code_name *code)
{
    const struct map_entry *known = map_find_u64(&names->native_modules, code->module->serial);
    uint64_t mapping = known ? known->value : write_mapping(names, chunk, code->module);
    if (!known)
        remember(&names->native_modules, code->module->serial, mapping);
    if (code->name)
        write_symbol(names, chunk, mapping, code);
}

static void write_marker(struct names *names, struct chunk *chunk, uint64_t id)
{
    static const struct native_module markers = {
        .start = SELFTRACE_MARKER_BASE,
        .end = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_COUNT),
        .path = SELFTRACE_MARKER_MODULE,
    };
    if (names->marker_mapping == 0)
        names->marker_mapping = write_mapping(names, chunk, &markers);
    struct code_name code = {
        .start = id,
        .size = SELFTRACE_MARKER_SIZE,
        .name = names_of_marker(id),
    };
    write_symbol(names, chunk, names->marker_mapping, &code);
}

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;
    for (; text && *text; text++)
        hash = hash * 131 + (uint8_t)*text;
    return hash;
}

static void write_owner(struct chunk *chunk, const char *path)
{
    struct cursor name;
    enum selftrace_owner owner = owners_find(path, &name);
    if (owner == SELFTRACE_OWNER_UNKNOWN)
        return;
    char text[NAME_MAX + 1];
    snprintf(text, sizeof text, "%.*s", (int)name.left, (const char *)name.at);
    chunk_put_utf16(chunk, text);
    buf_put_u32(&chunk->payload, owner);
    chunk_write(chunk, OWN_ASSEMBLY);
}

/* An assembly in a single-file bundle has no path of its own. */
static void put_bundle(struct chunk *chunk, const struct managed_module *module)
{
    char path[PATH_MAX];
    ssize_t size = module->path[0] == '/' ? 0 : readlink("/proc/self/exe", path, sizeof path - 1);
    path[MAX(size, 0)] = '\0';
    chunk_put_utf16(chunk, path);
}

static void write_pdb(struct chunk *chunk, const struct managed_module *module)
{
    const char *text = managed_pdbs_find(module->module_id);
    if (!text)
        return;
    buf_put_u64(&chunk->payload, module->module_id);
    for (int i = 0; i < 3; i++, text += strlen(text) + 1)
        chunk_put_utf16(chunk, text);
    put_bundle(chunk, module);
    chunk_write(chunk, OWN_PDB);
}

static void write_managed_module(struct names *names, struct chunk *chunk,
                                 const struct managed_module *module)
{
    uint64_t hash = hash_text(module->path);
    const struct map_entry *known = map_find_u64(&names->managed_modules, module->module_id);
    if (known && known->value == hash)
        return;
    remember(&names->managed_modules, module->module_id, hash);
    buf_put_u64(&chunk->payload, module->module_id);
    buf_put_u64(&chunk->payload, module->assembly_id);
    buf_put_u32(&chunk->payload, module->flags);
    buf_put_u32(&chunk->payload, 0); /* reserved */
    chunk_put_utf16(chunk, module->path);
    chunk_put_utf16(chunk, "");      /* the native image */
    buf_put_u16(&chunk->payload, 0); /* the runtime's instance */
    chunk_write(chunk, OWN_MANAGED_MODULE);
    write_owner(chunk, module->path);
    write_pdb(chunk, module);
}

static void write_managed(struct names *names, struct chunk *chunk, const struct code_name *code)
{
    const struct managed_method *method = &code->method;
    if (method->module)
        write_managed_module(names, chunk, method->module);
    buf_put_u64(&chunk->payload, method->method_id);
    buf_put_u64(&chunk->payload, method->module ? method->module->module_id : 0);
    buf_put_u64(&chunk->payload, code->start);
    buf_put_u32(&chunk->payload, (uint32_t)MIN(MAX(code->size, 1), INT32_MAX));
    buf_put_u32(&chunk->payload, method->token);
    buf_put_u32(&chunk->payload, method->flags | METHOD_JITTED);
    chunk_put_utf16(chunk, method->type_name);
    chunk_put_utf16(chunk, code->name);
    chunk_put_utf16(chunk, method->signature);
    buf_put_u16(&chunk->payload, 0); /* the runtime's instance */
    chunk_write(chunk, OWN_MANAGED_METHOD);
}

static bool is_marker(uint64_t id)
{
    return id >= SELFTRACE_MARKER_BASE && id < SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_COUNT);
}

const char *names_of_marker(uint64_t id)
{
    if (selftrace_stub_at(id) != SELFTRACE_STUB_UNKNOWN)
        return marker_names[SELFTRACE_MARKER_STUB];
    return is_marker(id) ? marker_names[(id - SELFTRACE_MARKER_BASE) / SELFTRACE_MARKER_SIZE]
                         : NULL;
}

static void remember_written(struct names *names, uint64_t address)
{
    if (names->functions.count >= MAX_REMEMBERED_FUNCTIONS)
        map_clear(&names->functions);
    remember(&names->functions, address, 0);
}

/* False where the code map no longer knows the function. */
static bool write_name(struct names *names, struct chunk *chunk, uint64_t id)
{
    if (map_find_u64(&names->functions, id))
        return true;
    struct code_name code;
    if (is_marker(id))
        write_marker(names, chunk, id);
    else if (!code_map_describe(id, &code))
        return false;
    else if (code.module)
        write_native(names, chunk, &code);
    else
        write_managed(names, chunk, &code);
    remember_written(names, id);
    return true;
}

static void write_place(struct names *names, struct chunk *chunk, struct code_frame frame)
{
    struct code_place place;
    if (!places_describe(frame, &place))
        return;
    for (uint32_t i = 0; i < place.inlined_count; i++)
        if (!write_name(names, chunk, place.inlined[i].function))
            return;
    buf_put_u64(&chunk->payload, frame.function + frame.distance);
    buf_put_u32(&chunk->payload, (uint32_t)frame.distance);
    buf_put_u32(&chunk->payload, (uint32_t)place.offset);
    buf_put_u8(&chunk->payload, (uint8_t)place.kind);
    buf_put_u32(&chunk->payload, place.inlined_count);
    for (uint32_t i = 0; i < place.inlined_count; i++) {
        buf_put_u64(&chunk->payload, place.inlined[i].function);
        buf_put_u32(&chunk->payload, (uint32_t)place.inlined[i].offset);
    }
    chunk_write(chunk, OWN_PLACE);
    remember_written(names, frame.function + frame.distance);
}

/* As write_name, with its place. */
static bool write_frame(struct names *names, struct chunk *chunk, struct code_frame frame)
{
    if (map_find_u64(&names->functions, frame.function + frame.distance))
        return true;
    if (!write_name(names, chunk, frame.function))
        return false;
    if (frame.distance != 0)
        write_place(names, chunk, frame);
    return true;
}

static uint32_t write_addresses(struct names *names, struct chunk *chunk,
                                const struct function_ids *ids)
{
    names->addresses.count = 0;
    VEC_FOREACH (frame, ids)
        if (!VEC_PUSH(&names->addresses, frame->function + frame->distance))
            nettrace_writer_output(chunk->writer)->failed = true;
    return nettrace_writer_stack(chunk->writer, names->addresses.items,
                                 (uint32_t)names->addresses.count);
}

void names_identify(struct names *names, struct chunk *chunk, const uint64_t *addresses,
                    uint32_t count, struct stack_origin origin)
{
    names->ids.count = 0;
    if (!VEC_RESERVE(&names->ids, count)) {
        nettrace_writer_output(chunk->writer)->failed = true;
        return;
    }
    uint64_t callee = origin.return_addresses ? CALLEE_UNSEEN : CALLEE_NONE;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t address = addresses[i] - (origin.return_addresses ? 1 : 0);
        struct code_frame frame = places_locate(address, origin.time, origin.epoch, callee);
        if (!write_frame(names, chunk, frame)) {
            frame = (struct code_frame){SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_CODE), 0};
            write_frame(names, chunk, frame);
        }
        names->ids.items[i] = frame;
        callee = frame.function;
    }
    names->ids.count = count;
}

uint32_t names_write_stack(struct names *names, struct chunk *chunk, const uint64_t *addresses,
                           uint32_t count, struct stack_origin origin)
{
    names_identify(names, chunk, addresses, count, origin);
    return write_addresses(names, chunk, &names->ids);
}

uint32_t names_write_ids(struct names *names, struct chunk *chunk, const struct function_ids *ids)
{
    for (size_t i = 0; i < ids->count; i++)
        if (!write_frame(names, chunk, ids->items[i]))
            return names_write_marker(names, chunk, SELFTRACE_MARKER_UNKNOWN_CODE);
    return write_addresses(names, chunk, ids);
}

uint64_t names_write_frame(struct names *names, struct chunk *chunk, struct code_frame frame)
{
    const uint64_t unknown = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_CODE);
    if (write_frame(names, chunk, frame))
        return frame.function + frame.distance;
    write_name(names, chunk, unknown);
    return unknown;
}

uint32_t names_write_marker(struct names *names, struct chunk *chunk, unsigned marker)
{
    uint64_t id = SELFTRACE_MARKER_ADDRESS(marker);
    write_name(names, chunk, id);
    return nettrace_writer_stack(chunk->writer, &id, 1);
}
