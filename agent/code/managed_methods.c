#include "agent/code/managed_methods.h"

#include "agent/code/managed_modules.h"
#include "lib/base/clock.h"

/* Another thread can run a method before the one that compiled it has raised its event. */
#define EVENT_SLACK (100 * NS_PER_MS)
#define KEEP_IDENTIFIED (60 * NS_PER_S)
/* Samples are identified well within this time, so later nobody can ask for the others. */
#define KEEP_UNIDENTIFIED (3 * NS_PER_S)

#define ADDRESS_LIMIT (UINT64_C(1) << 57)
/* Above every address, and apart from the moved ids of native code. */
#define MOVED_IDS (UINT64_C(3) << 61)
#define REGION_SHIFT 20
#define MIN_FORGOTTEN_TO_COMPACT 1024

struct range {
    uint64_t start;
    uint64_t end;
};

static struct {
    struct code_index index;
    size_t count;
    struct map by_id;
    struct map strings; /* nothing is removed, so an entry's index stands for its text */
    size_t forgotten;   /* since the strings were last compacted */
    VEC(struct managed_code *) unloaded;
    VEC(struct range) stale;   /* of cached rules */
    struct map reused_regions; /* where a start address may have been another method's id */
    uint64_t moved_size;
    bool has_read_memory;
    struct managed_module described;
} methods;

static bool share(struct map *strings, const char *text, uint32_t *index)
{
    struct map_entry *entry = map_add(strings, text, strlen(text), NULL);
    if (entry)
        *index = (uint32_t)map_index(strings, entry);
    return entry != NULL;
}

static const char *shared_text(uint32_t index)
{
    return map_key(&methods.strings, &methods.strings.entries.items[index]);
}

static bool is_plausible(const struct method_event *event)
{
    return event->start > 0 && event->start < ADDRESS_LIMIT && event->size > 0 &&
           event->size <= MAX_METHOD_SIZE && event->time != STILL_LOADED;
}

static struct managed_code *add(const struct method_event *event)
{
    size_t name_size = strlen(event->name) + 1;
    struct managed_code *code =
        malloc(MAX(sizeof *code, offsetof(struct managed_code, name) + name_size));
    if (!code)
        return NULL;
    *code = (struct managed_code){
        .start = event->start,
        .size = event->size,
        .method_id = event->method_id,
        .module_id = event->module_id,
        .debug_info = event->debug_info,
        .loaded = event->time,
        .unloaded = STILL_LOADED,
        .seen = STILL_LOADED,
        .token = event->token,
        .flags = event->flags,
        .kind = (uint8_t)event->kind,
        .load_unseen = event->from_rundown,
        .from_memory = event->module_path != NULL,
    };
    memcpy(code->name, event->name, name_size);
    if (!share(&methods.strings, event->type_name, &code->type_name) ||
        !share(&methods.strings, event->signature, &code->signature) ||
        !share(&methods.strings, event->module_path ? event->module_path : "",
               &code->module_path) ||
        !code_index_add(&methods.index, code)) {
        free(code);
        return NULL;
    }
    methods.count++;
    methods.has_read_memory |= code->from_memory;
    return code;
}

static bool end_life(struct managed_code *code, uint64_t time)
{
    if (code->unloaded != STILL_LOADED) {
        code->unloaded = MIN(code->unloaded, time);
        return true;
    }
    uint64_t end = code->start + code->size;
    if (!VEC_RESERVE(&methods.unloaded, 1) ||
        (code->rules_cached && !VEC_PUSH(&methods.stale, (struct range){code->start, end})))
        return false;
    if (code->id == code->start)
        for (uint64_t region = code->start >> REGION_SHIFT; region <= end >> REGION_SHIFT; region++)
            if (!map_add_u64(&methods.reused_regions, region, NULL))
                return false;
    code->unloaded = time;
    return VEC_PUSH(&methods.unloaded, code);
}

/* Of two pieces in one place, the older was gone when the newer came, whatever events say. */
static bool settle_overlaps(struct managed_code *code)
{
    bool done = true;
    for (uint64_t number = code_first_page(code); number <= code_last_page(code); number++) {
        const struct code_page *page = code_index_page(&methods.index, number);
        for (uint32_t i = 0; i < page->count; i++) {
            struct managed_code *other = page->codes[i];
            if (other == code || other->start >= code->start + code->size ||
                code->start >= other->start + other->size)
                continue;
            if (other->kind == CODE_STUB)
                done &= end_life(other, 0);
            else if (other->from_memory != code->from_memory)
                continue;
            else if (other->loaded <= code->loaded)
                done &= end_life(other, code->loaded);
            else
                done &= end_life(code, other->loaded);
        }
    }
    return done;
}

static bool is_same_method(const struct managed_code *code, const struct method_event *event)
{
    if (code->start != event->start || code->kind != event->kind ||
        code->from_memory != (event->module_path != NULL))
        return false;
    /* Instantiations can share precompiled code. The first name stays. */
    return code->kind == CODE_PRECOMPILED ||
           (code->method_id == event->method_id && strcmp(code->name, event->name) == 0);
}

bool managed_methods_load(const struct method_event *event)
{
    if (!is_plausible(event))
        return true;
    struct managed_code *awaited = NULL;
    const struct code_page *page = code_index_page(&methods.index, event->start >> CODE_PAGE_SHIFT);
    for (uint32_t i = 0; i < page->count; i++) {
        struct managed_code *known = page->codes[i];
        if (known->unloaded < event->time || !is_same_method(known, event))
            continue;
        if (event->from_rundown || known->kind == CODE_PRECOMPILED)
            return true;
        if (known->load_unseen && known->loaded >= event->time &&
            (!awaited || known->loaded < awaited->loaded))
            awaited = known;
    }
    if (awaited) {
        awaited->loaded = event->time;
        awaited->load_unseen = false;
    }
    struct managed_code *code = awaited ? awaited : add(event);
    return code && (code->kind == CODE_PRECOMPILED || settle_overlaps(code));
}

bool managed_methods_unload(const struct method_event *event)
{
    if (!is_plausible(event) || event->kind == CODE_PRECOMPILED)
        return true;
    const struct code_page *page = code_index_page(&methods.index, event->start >> CODE_PAGE_SHIFT);
    for (uint32_t i = 0; i < page->count; i++) {
        struct managed_code *known = page->codes[i];
        if (is_same_method(known, event) && known->loaded <= event->time &&
            event->time <= known->unloaded)
            return end_life(known, event->time);
    }
    /* Its load event is in another thread's buffer still, or was never sent. */
    struct managed_code *code = add(event);
    if (!code)
        return false;
    code->load_unseen = true;
    return end_life(code, event->time) && settle_overlaps(code);
}

struct managed_code *managed_methods_add(const struct method_event *event)
{
    struct managed_code *code = is_plausible(event) ? add(event) : NULL;
    if (code)
        settle_overlaps(code);
    return code;
}

bool managed_methods_is(const struct managed_code *code, const struct method_event *event)
{
    return is_same_method(code, event) && code->size == event->size &&
           code->module_id == event->module_id && code->debug_info == event->debug_info &&
           strcmp(shared_text(code->type_name), event->type_name) == 0 &&
           strcmp(shared_text(code->signature), event->signature) == 0 &&
           strcmp(shared_text(code->module_path), event->module_path) == 0;
}

bool managed_methods_has_had(const struct method_event *event)
{
    const struct code_page *page = code_index_page(&methods.index, event->start >> CODE_PAGE_SHIFT);
    for (uint32_t i = 0; i < page->count; i++)
        if (managed_methods_is(page->codes[i], event))
            return true;
    return false;
}

struct managed_code *managed_methods_find_freeable(uint64_t address)
{
    const struct code_page *page = code_index_page(&methods.index, address >> CODE_PAGE_SHIFT);
    for (uint32_t i = 0; i < page->count; i++) {
        struct managed_code *code = page->codes[i];
        if (address - code->start < code->size && code->unloaded == STILL_LOADED &&
            code->seen != STILL_LOADED)
            return code;
    }
    return NULL;
}

void managed_methods_end(struct managed_code *code)
{
    end_life(code, code->seen + 1);
}

struct managed_code *managed_methods_add_stub(uint64_t address)
{
    struct method_event stub = {.start = address,
                                .size = 1,
                                .kind = CODE_STUB,
                                .type_name = "",
                                .name = "",
                                .signature = ""};
    return is_plausible(&stub) ? add(&stub) : NULL;
}

struct managed_code *managed_methods_find(uint64_t address, uint64_t time, bool from_memory)
{
    struct managed_code *current = NULL;
    struct managed_code *next = NULL;
    const struct code_page *page = code_index_page(&methods.index, address >> CODE_PAGE_SHIFT);
    for (uint32_t i = 0; i < page->count; i++) {
        struct managed_code *code = page->codes[i];
        if (address - code->start >= code->size || time >= code->unloaded || time > code->seen ||
            (code->from_memory != from_memory && code->kind != CODE_STUB))
            continue;
        if (code->loaded <= time || (!from_memory && code->kind == CODE_PRECOMPILED)) {
            if (!current || code->loaded > current->loaded)
                current = code;
        } else if (!from_memory && (!next || code->loaded < next->loaded)) {
            next = code;
        }
    }
    if (current)
        return current;
    return next && (next->load_unseen || next->loaded - time <= EVENT_SLACK) ? next : NULL;
}

void managed_methods_set_size(struct managed_code *code, uint32_t size)
{
    if (code->id == 0 && size <= MAX_METHOD_SIZE)
        code_index_grow(&methods.index, code, size);
}

/* Readers of a trace look ids up by range, so the ranges of two ids must not overlap either. */
static bool can_use_address(const struct managed_code *code)
{
    if (code->unloaded != STILL_LOADED || code->seen != STILL_LOADED ||
        code->from_memory != methods.has_read_memory)
        return false;
    uint64_t end = code->start + code->size;
    for (uint64_t region = code->start >> REGION_SHIFT; region <= end >> REGION_SHIFT; region++)
        if (map_find_u64(&methods.reused_regions, region))
            return false;
    return !map_find_u64(&methods.by_id, code->start);
}

uint64_t managed_methods_id(struct managed_code *code)
{
    if (code->id != 0)
        return code->id;
    bool moved = !can_use_address(code);
    uint64_t id = moved ? MOVED_IDS + methods.moved_size : code->start;
    struct map_entry *entry = map_add_u64(&methods.by_id, id, NULL);
    if (!entry)
        return 0;
    entry->pointer = code;
    if (moved)
        methods.moved_size += code->size;
    return code->id = id;
}

struct managed_code *managed_methods_by_id(uint64_t id)
{
    const struct map_entry *entry = map_find_u64(&methods.by_id, id);
    return entry ? entry->pointer : NULL;
}

struct managed_code *managed_methods_describe(uint64_t id, struct code_name *name)
{
    struct managed_code *code = managed_methods_by_id(id);
    if (!code)
        return NULL;
    *name = (struct code_name){
        .start = id,
        .size = code->size,
        .name = code->name,
        .method = {.method_id = code->method_id,
                   .token = code->token,
                   .flags = code->flags,
                   .type_name = shared_text(code->type_name),
                   .signature = shared_text(code->signature)},
    };
    const char *path = shared_text(code->module_path);
    if (code->from_memory) {
        uint64_t of_path = MOVED_IDS + methods.strings.entries.items[code->module_path].hash;
        uint64_t module_id = code->module_id ? code->module_id : of_path;
        methods.described = (struct managed_module){module_id, module_id, 0, path};
        name->method.module = &methods.described;
    }
    return code;
}

bool managed_methods_take_stale(uint64_t *start, uint64_t *end)
{
    if (methods.stale.count == 0)
        return false;
    struct range range = methods.stale.items[--methods.stale.count];
    *start = range.start;
    *end = range.end;
    return true;
}

static void follow_module(struct managed_code *code, void *time)
{
    if (code->kind != CODE_JIT || code->from_memory || code->unloaded != STILL_LOADED)
        return;
    uint64_t unloaded = managed_modules_unload_time(code->module_id, code->loaded);
    if (unloaded <= *(const uint64_t *)time)
        end_life(code, unloaded);
}

void managed_methods_follow_modules(uint64_t time)
{
    code_index_each(&methods.index, follow_module, &time);
}

struct compaction {
    struct map strings;
    bool failed;
};

static void keep_strings(struct managed_code *code, void *context)
{
    struct compaction *compaction = context;
    uint32_t index;
    if (!share(&compaction->strings, shared_text(code->type_name), &index) ||
        !share(&compaction->strings, shared_text(code->signature), &index) ||
        !share(&compaction->strings, shared_text(code->module_path), &index))
        compaction->failed = true;
}

static void renumber_strings(struct managed_code *code, void *context)
{
    struct compaction *compaction = context;
    share(&compaction->strings, shared_text(code->type_name), &code->type_name);
    share(&compaction->strings, shared_text(code->signature), &code->signature);
    share(&compaction->strings, shared_text(code->module_path), &code->module_path);
}

/* In two passes, so that running out of memory changes nothing. */
static void compact_strings(void)
{
    struct compaction compaction = {0};
    code_index_each(&methods.index, keep_strings, &compaction);
    if (compaction.failed) {
        map_release(&compaction.strings);
        return;
    }
    code_index_each(&methods.index, renumber_strings, &compaction);
    map_release(&methods.strings);
    methods.strings = compaction.strings;
    methods.forgotten = 0;
}

void managed_methods_forget(uint64_t now)
{
    size_t kept = 0;
    VEC_FOREACH (item, &methods.unloaded) {
        struct managed_code *code = *item;
        uint64_t keep = code->id ? KEEP_IDENTIFIED : KEEP_UNIDENTIFIED;
        if (now < keep || code->unloaded >= now - keep) {
            methods.unloaded.items[kept++] = code;
            continue;
        }
        if (code->id)
            map_remove(&methods.by_id, map_find_u64(&methods.by_id, code->id));
        code_index_remove(&methods.index, code);
        managed_code_free(code);
        methods.count--;
        methods.forgotten++;
    }
    methods.unloaded.count = kept;
    if (methods.forgotten >= MAX(methods.count, MIN_FORGOTTEN_TO_COMPACT))
        compact_strings();
}

size_t managed_methods_count(void)
{
    return methods.count;
}

size_t managed_methods_string_memory(void)
{
    return map_memory(&methods.strings);
}

void managed_methods_release(void)
{
    code_index_release(&methods.index);
    map_release(&methods.by_id);
    map_release(&methods.strings);
    map_release(&methods.reused_regions);
    VEC_RELEASE(&methods.unloaded);
    VEC_RELEASE(&methods.stale);
    memset(&methods, 0, sizeof methods);
}
