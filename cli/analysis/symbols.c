#include "cli/analysis/symbols.h"

#include <inttypes.h>

#include "cli/analysis/symbol_name.h"
#include "lib/base/utf16.h"

static bool intern(struct symbols *symbols, const char *name, uint32_t *id)
{
    const struct map_entry *entry =
        symbols->text.failed ? NULL : map_add(&symbols->names, name, strlen(name), NULL);
    if (entry)
        *id = (uint32_t)map_index(&symbols->names, entry);
    return entry != NULL;
}

static const char *name_of(const struct symbols *symbols, uint64_t id)
{
    return map_key(&symbols->names, &symbols->names.entries.items[id]);
}

static bool add_range(struct symbols *symbols, struct ranges *ranges, struct range range,
                      const char *name)
{
    /* Code of unknown size is still known by its start. */
    if (range.end <= range.start)
        range.end = range.start + 1;
    if (!intern(symbols, name, &range.name))
        return false;
    if (symbols->timeless) {
        const uint64_t key[] = {(uintptr_t)ranges, range.start, range.end, range.name};
        bool added;
        if (!map_add(&symbols->seen, key, sizeof key, &added))
            return false;
        if (!added)
            return true;
        range.unloaded = false;
    }
    return VEC_PUSH(&ranges->all, range);
}

/* The runtime's signature is the return type, two spaces, then the parameters. */
static void read_parameters(struct cursor *payload, struct buf *text)
{
    size_t start = text->size;
    utf16_read(payload, text);
    const char *whole = buf_text(text);
    const char *gap = text->failed ? NULL : strstr(whole + start, "  (");
    size_t size = gap ? strlen(gap + 2) : 0;
    if (gap)
        memmove(text->data + start, gap + 2, size);
    text->size = start + size;
}

static bool take_method(struct symbols *symbols, enum event_role role, struct cursor payload,
                        uint64_t time)
{
    struct range range = {.time = time, .unloaded = role != ROLE_METHOD};
    cursor_u64(&payload); /* MethodID */
    range.owner = cursor_u64(&payload);
    range.start = cursor_u64(&payload);
    range.end = range.start + cursor_u32(&payload);
    cursor_u64(&payload); /* MethodToken and MethodFlags */
    /* The id of an unloaded module is used again. */
    const struct map_entry *module = map_find_u64(&symbols->modules, range.owner);
    range.module = module ? (uint32_t)module->value + 1 : 0;

    struct buf *text = &symbols->text;
    if (role == ROLE_NAMELESS_UNLOAD) {
        buf_put_text(text, "[unloaded method]");
    } else {
        utf16_read(&payload, text);
        if (text->size > 0)
            buf_put_u8(text, '.');
        utf16_read(&payload, text);
        if (symbols->with_signatures)
            read_parameters(&payload, text);
    }
    return payload.failed || add_range(symbols, &symbols->methods, range, buf_text(text));
}

/* A trace may come from Windows. */
static const char *file_name_in(const char *path, const char *separators)
{
    for (const char *next; (next = strpbrk(path, separators));)
        path = next + 1;
    return path;
}

static bool take_module(struct symbols *symbols, struct cursor payload)
{
    struct buf *text = &symbols->text;
    uint64_t id = cursor_u64(&payload);
    cursor_u64(&payload); /* AssemblyID */
    cursor_u64(&payload); /* ModuleFlags and a reserved field */
    utf16_read(&payload, text);
    if (payload.failed || text->size == 0)
        return !text->failed;
    if (text->size > 4 && !text->failed) {
        const char *extension = buf_text(text) + text->size - 4;
        if (!text->failed && (!strcasecmp(extension, ".dll") || !strcasecmp(extension, ".exe")))
            text->size -= 4;
    }
    uint32_t name;
    struct map_entry *entry = intern(symbols, file_name_in(buf_text(text), "/\\"), &name)
                                  ? map_add_u64(&symbols->modules, id, NULL)
                                  : NULL;
    if (entry)
        entry->value = name;
    return entry != NULL;
}

static const char *read_utf8(struct cursor *payload, struct buf *text)
{
    struct cursor bytes = cursor_split(payload, cursor_u16(payload));
    buf_put(text, bytes.at, bytes.left);
    return buf_text(text);
}

static bool take_mapping(struct symbols *symbols, struct cursor payload, uint64_t time)
{
    struct range range = {.time = time};
    cursor_varuint(&payload); /* Id */
    range.start = cursor_varuint(&payload);
    range.end = cursor_varuint(&payload);
    range.owner = cursor_varuint(&payload);
    const char *name = file_name_in(read_utf8(&payload, &symbols->text), "/");
    return payload.failed ||
           add_range(symbols, &symbols->mappings, range, name[0] ? name : UNKNOWN_MODULE);
}

static bool take_function(struct symbols *symbols, struct cursor payload, uint64_t time)
{
    struct range range = {.time = time};
    cursor_varuint(&payload); /* Id */
    cursor_varuint(&payload); /* MappingId */
    range.start = cursor_varuint(&payload);
    range.end = cursor_varuint(&payload) + 1; /* unlike a mapping's, it is inclusive */
    const char *name = read_utf8(&payload, &symbols->text);
    return payload.failed || !name[0] || add_range(symbols, &symbols->functions, range, name);
}

bool symbols_take_event(struct symbols *symbols, enum event_role role,
                        const struct nettrace_event *event)
{
    struct cursor payload = cursor_over(event->payload, event->payload_size);
    buf_clear(&symbols->text);
    switch (role) {
    case ROLE_METHOD:
    case ROLE_METHOD_UNLOAD:
    case ROLE_NAMELESS_UNLOAD:
        return take_method(symbols, role, payload, event->timestamp);
    case ROLE_MODULE:
        return take_module(symbols, payload);
    case ROLE_MAPPING:
        return take_mapping(symbols, payload, event->timestamp);
    case ROLE_SYMBOL:
        return take_function(symbols, payload, event->timestamp);
    default:
        return true;
    }
}

bool symbols_index(struct symbols *symbols)
{
    map_release(&symbols->seen);
    return ranges_index(&symbols->methods) && ranges_index(&symbols->functions) &&
           ranges_index(&symbols->mappings);
}

/* Rundown names the modules after their methods. */
static const char *module_of(const struct symbols *symbols, const struct range *method)
{
    if (method->module != 0)
        return name_of(symbols, method->module - 1);
    const struct map_entry *module = map_find_u64(&symbols->modules, method->owner);
    return module ? name_of(symbols, module->value) : UNKNOWN_MODULE;
}

void symbols_put_name(const struct symbols *symbols, uint64_t address, uint64_t time,
                      struct buf *out, bool *by_time)
{
    const struct range *method = ranges_find(&symbols->methods, address, time, by_time);
    const struct range *function = ranges_find(&symbols->functions, address, time, by_time);
    if (method && (!function || function->start <= method->start)) {
        buf_printf(out, "%s!%s", module_of(symbols, method), name_of(symbols, method->name));
        return;
    }
    const struct range *mapping = ranges_find(&symbols->mappings, address, time, by_time);
    buf_printf(out, "%s!", mapping ? name_of(symbols, mapping->name) : UNKNOWN_MODULE);
    if (function)
        demangle_symbol(out, name_of(symbols, function->name), symbols->with_signatures);
    else
        buf_printf(out, "0x%" PRIx64,
                   mapping ? address - mapping->start + mapping->owner : address);
}

void symbols_release(struct symbols *symbols)
{
    ranges_release(&symbols->methods);
    ranges_release(&symbols->functions);
    ranges_release(&symbols->mappings);
    map_release(&symbols->modules);
    map_release(&symbols->names);
    map_release(&symbols->seen);
    buf_release(&symbols->text);
}
