#include "cli/symbols/symbols.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/symbols/line_events.h"
#include "cli/symbols/method_name.h"
#include "cli/symbols/symbol_name.h"
#include "lib/base/ascii.h"
#include "lib/base/file.h"
#include "lib/events/runtime_events.h"
#include "lib/events/selftrace_events.h"
#include "lib/events/universal_events.h"

#define JITTED_CODE_MAPPING "memfd:doublemapper"
#define KERNEL_ADDRESSES (UINT64_C(0xffff8) << 44)

static uint32_t intern(struct symbols *symbols, const void *name, size_t size)
{
    return (uint32_t)map_index(&symbols->names, map_add(&symbols->names, name, size, NULL));
}

static const char *name_of(const struct symbols *symbols, uint64_t id)
{
    return map_key(&symbols->names, &symbols->names.entries.items[id]);
}

/* Its name is in `text`. */
static void add_range(struct symbols *symbols, struct ranges *ranges, struct range range)
{
    /* Code of unknown size is still known by its start. */
    if (range.end <= range.start)
        range.end = range.start + 1;
    range.name = intern(symbols, symbols->text.data, symbols->text.size);
    const uint64_t key[] = {(uintptr_t)ranges, range.start, range.end, range.name};
    bool is_new = true;
    if (symbols->timeless)
        map_add(&symbols->seen, key, sizeof key, &is_new);
    if (is_new)
        VEC_PUSH(&ranges->all, range);
}

/* Stands among the names for one that was left in the file. */
struct name_in_file {
    uint8_t mark; /* which starts no UTF-8 */
    uint8_t pointer_size;
    uint16_t unused;
    uint32_t payload_size;
    uint64_t payload_offset;
};
#define NAME_IN_FILE 0xff

/* The texts one after another; names are put into C#'s form only for the frames in use. */
static bool put_method_texts(const struct symbols *symbols, const struct nettrace_event *event,
                             struct buf *out)
{
    struct named_method_fields method = decode_named_method(event);
    const struct event_text texts[] = {method.MethodNamespace, method.MethodName,
                                       method.MethodSignature};
    for (int i = 0; i < 2 + symbols->with_signatures; i++) {
        event_text_put(out, texts[i]);
        buf_put_u8(out, '\0');
    }
    return method.whole;
}

/* Where code was unloaded, names must be at hand to tell whether other code has had its place. */
static bool may_leave_name(const struct symbols *symbols, const struct nettrace_event *event,
                           uint64_t start)
{
    return symbols->file && !symbols->timeless &&
           event_is_of(event->type, RUNDOWN_PROVIDER, RUNDOWN_METHOD_AT_END) &&
           !map_find_u64(&symbols->unloaded, start);
}

/* A signature is like `instance class System.Threading.Tasks.Task`1<int32>  (bool)`. */
static bool returns_task(const struct nettrace_event *event)
{
    SCOPED(buf) room = {0};
    const char *signature = event_text_in(&room, decode_named_method(event).MethodSignature);
    const char *task = strstr(signature, "class System.Threading.Tasks.");
    return task && task < signature + strcspn(signature, "(<");
}

static void take_method(struct symbols *symbols, enum event_role role,
                        const struct nettrace_event *event)
{
    struct method_fields method = decode_method(event);
    struct range range = {.time = event->timestamp,
                          .start = method.MethodStartAddress,
                          .end = method.MethodStartAddress + method.MethodSize,
                          .owner = method.ModuleID,
                          .token = method.MethodToken,
                          .returns_task =
                              symbols->timeless && role == ROLE_METHOD && returns_task(event),
                          .nameless = role == ROLE_NAMELESS_UNLOAD,
                          .unloaded = role != ROLE_METHOD};
    /* The id of an unloaded module is used again. */
    const struct map_entry *module = map_find_u64(&symbols->modules, range.owner);
    range.module = module ? (uint32_t)module->value + 1 : 0;
    if (range.unloaded && symbols->file)
        map_add_u64(&symbols->unloaded, range.start, NULL);

    struct buf *text = &symbols->text;
    static const char nameless[] = "\0[unloaded method]\0";
    const struct name_in_file place = {NAME_IN_FILE, (uint8_t)event->pointer_size, 0,
                                       event->payload_size, event->payload_offset};
    if (range.nameless)
        buf_put(text, nameless, sizeof nameless);
    else if (may_leave_name(symbols, event, range.start))
        buf_put(text, &place, sizeof place);
    else
        method.whole = put_method_texts(symbols, event, text);
    if (method.whole)
        add_range(symbols, &symbols->methods, range);
}

static void take_module(struct symbols *symbols, const struct nettrace_event *event)
{
    struct buf *text = &symbols->text;
    struct module_fields module = decode_module(event);
    event_text_put(text, module.ModuleILPath);
    if (text->size == 0)
        return;
    const char *extension = buf_text(text) + (text->size > 4 ? text->size - 4 : text->size);
    if (!strcasecmp(extension, ".dll") || !strcasecmp(extension, ".exe"))
        text->size -= 4;
    const char *file = source_file_name(buf_text(text));
    map_add_u64(&symbols->modules, module.ModuleID, NULL)->value =
        intern(symbols, file, strlen(file));
}

static void take_mapping(struct symbols *symbols, const struct nettrace_event *event)
{
    struct mapping_fields mapping = decode_mapping(event);
    struct range range = {.time = event->timestamp,
                          .start = mapping.StartAddress,
                          .end = mapping.EndAddress,
                          .owner = mapping.FileOffset};
    if (!mapping.whole)
        return;
    buf_put(&symbols->text, mapping.FileName.at, mapping.FileName.left);
    const struct file_identity *file = build_ids_find(symbols->build_ids, mapping.MetadataId);
    if (file && file->build_id[0])
        range.module = intern(symbols, file->build_id, strlen(file->build_id)) + 1;
    range.owner += file ? file->address_bias : 0;
    add_range(symbols, &symbols->mappings, range);
}

static void take_function(struct symbols *symbols, const struct nettrace_event *event)
{
    struct symbol_fields symbol = decode_symbol(event);
    struct range range = {
        .time = event->timestamp, .start = symbol.StartAddress, .end = symbol.EndAddress + 1};
    buf_put(&symbols->text, symbol.Name.at, symbol.Name.left);
    /* Without the right to see the kernel's addresses, collect-linux gives it all of them. */
    bool has_everything = range.start == 0 && range.end - 1 > INT64_MAX;
    if (buf_text(&symbols->text)[0] && !has_everything)
        add_range(symbols, &symbols->functions, range);
}

/*
 * The agent names all that its stacks hold, in events of the rundown's provider. The runtime's own
 * events beside them tell of addresses and ids that may since have passed to other code.
 */
static bool is_overruled(const struct symbols *symbols, const struct nettrace_event *event)
{
    return symbols->timeless && strcmp(event->type->provider, RUNTIME_PROVIDER) == 0;
}

void symbols_take_event(struct symbols *symbols, enum event_role role,
                        const struct nettrace_event *event)
{
    buf_clear(&symbols->text);
    bool is_method =
        role == ROLE_METHOD || role == ROLE_METHOD_UNLOAD || role == ROLE_NAMELESS_UNLOAD;
    if (is_method && !is_overruled(symbols, event))
        take_method(symbols, role, event);
    else if (role == ROLE_MODULE && !is_overruled(symbols, event))
        take_module(symbols, event);
    else if (role == ROLE_MAPPING)
        take_mapping(symbols, event);
    else if (role == ROLE_MAPPING_METADATA)
        build_ids_take(symbols->build_ids, event);
    else if (role == ROLE_SYMBOL)
        take_function(symbols, event);
    else if (role == ROLE_SOURCE_FILE || role == ROLE_LINE)
        line_events_take(&symbols->debug_files->lines, role, event);
    if (symbols->timeless && !(role == ROLE_MODULE && is_overruled(symbols, event)))
        places_take_event(&symbols->places, role, event);
}

void symbols_index(struct symbols *symbols)
{
    map_release(&symbols->seen);
    ranges_index(&symbols->methods);
    ranges_index(&symbols->functions);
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

/* NULL where the event is malformed, or no longer there. */
static const char *fetch_name(const struct symbols *symbols, const char *stand_in, struct buf *room)
{
    struct name_in_file place;
    memcpy(&place, stand_in, sizeof place);
    SCOPED_MEMORY uint8_t *payload = malloc(place.payload_size);
    const struct nettrace_event event = {
        .payload = payload, .payload_size = place.payload_size, .pointer_size = place.pointer_size};
    ssize_t size =
        pread(fileno(symbols->file), payload, place.payload_size, (off_t)place.payload_offset);
    return size == place.payload_size && put_method_texts(symbols, &event, room) ? buf_text(room)
                                                                                 : NULL;
}

static bool put_method(const struct symbols *symbols, const struct range *method, struct buf *out)
{
    SCOPED(buf) room = {0};
    const char *type = name_of(symbols, method->name);
    if ((uint8_t)type[0] == NAME_IN_FILE && !(type = fetch_name(symbols, type, &room)))
        return false;
    const char *name = type + strlen(type) + 1;
    buf_printf(out, "%s!", method_module(module_of(symbols, method), name));
    method_name_put(out, type, name, symbols->with_signatures ? name + strlen(name) + 1 : NULL);
    return true;
}

static bool is_assembly(const char *file)
{
    size_t size = strlen(file);
    return size > 4 && strcasecmp(file + size - 4, ".dll") == 0;
}

/* collect-linux gives managed methods as symbols, in an assembly or among the jitted code. */
static bool put_managed_symbol(const struct symbols *symbols, const char *file, const char *symbol,
                               struct buf *out)
{
    bool in_assembly = is_assembly(file);
    if (!in_assembly && !strchr(symbol, ' '))
        return false;
    char *module = in_assembly ? strndup(file, strlen(file) - 4) : NULL;
    bool managed = method_name_put_symbol(out, symbol, module, symbols->with_signatures);
    if (!managed && module)
        buf_printf(out, "%s!%s", module, symbol);
    free(module);
    return managed || module;
}

enum code_origin symbols_put_name(const struct symbols *symbols, uint64_t address, uint64_t time,
                                  struct buf *out, bool *by_time)
{
    const struct range *method = ranges_find(&symbols->methods, address, time, by_time);
    const struct range *function = ranges_find(&symbols->functions, address, time, by_time);
    if (method && (!function || function->start <= method->start) &&
        put_method(symbols, method, out))
        return ORIGIN_MANAGED;
    const struct range *mapping = ranges_find(&symbols->mappings, address, time, by_time);
    const char *path = mapping ? name_of(symbols, mapping->name) : "";
    const char *file = file_base_name(path);
    const char *symbol = function ? name_of(symbols, function->name) : NULL;
    if (symbol && put_managed_symbol(symbols, file, symbol, out))
        return ORIGIN_MANAGED;

    uint64_t own_address =
        mapping && address < KERNEL_ADDRESSES ? address - mapping->start + mapping->owner : address;
    if (is_assembly(file)) {
        buf_printf(out, "%.*s!0x%" PRIx64, (int)strlen(file) - 4, file, own_address);
        return ORIGIN_MANAGED;
    }
    if (!symbol && mapping && mapping->module != 0)
        symbol = debug_files_symbol(symbols->debug_files, name_of(symbols, mapping->module - 1),
                                    path, own_address);
    bool jitted = has_prefix(file, JITTED_CODE_MAPPING);
    buf_printf(out, "%s!", file[0] && !jitted ? file : UNKNOWN_MODULE);
    if (symbol)
        demangle_symbol(out, symbol, symbols->with_signatures);
    else
        buf_printf(out, "0x%" PRIx64, jitted ? address : own_address);
    if (strcmp(path, SELFTRACE_MARKER_MODULE) == 0)
        return ORIGIN_MARKER;
    return address >= KERNEL_ADDRESSES ? ORIGIN_KERNEL : ORIGIN_NATIVE;
}

bool symbols_find_file(const struct symbols *symbols, uint64_t *address, const char **build_id,
                       const char **path)
{
    const struct range *mapping = ranges_find(&symbols->mappings, *address, 0, &(bool){false});
    if (!mapping || mapping->module == 0)
        return false;
    *address += mapping->owner - mapping->start;
    *build_id = name_of(symbols, mapping->module - 1);
    *path = name_of(symbols, mapping->name);
    return true;
}

void symbols_release(struct symbols *symbols)
{
    places_release(&symbols->places);
    ranges_release(&symbols->methods);
    ranges_release(&symbols->functions);
    ranges_release(&symbols->mappings);
    map_release(&symbols->modules);
    map_release(&symbols->names);
    map_release(&symbols->seen);
    map_release(&symbols->unloaded);
    buf_release(&symbols->text);
}
