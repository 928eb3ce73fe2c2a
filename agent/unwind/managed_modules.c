#include "agent/unwind/managed_modules.h"

#include "lib/base/map.h"

#define STILL_LOADED UINT64_MAX
#define MOVED_IDS (UINT64_C(1) << 62)

struct module_record {
    struct managed_module module;
    struct module_record *older; /* with the same id from the runtime */
    uint64_t loaded;
    uint64_t unloaded;
    char path[];
};

static struct {
    struct map newest; /* by the runtime's id */
    uint64_t moved_count;
    bool ids_may_repeat;
} modules;

/* One that was announced only later is the best answer for an earlier time, as after a rundown. */
static struct module_record *find_record(uint64_t module_id, uint64_t time)
{
    struct map_entry *entry = map_find_u64(&modules.newest, module_id);
    struct module_record *record = entry ? entry->pointer : NULL;
    while (record && record->older && record->loaded > time)
        record = record->older;
    return record;
}

bool managed_modules_load(const struct managed_module *module, uint64_t time)
{
    struct module_record *known = find_record(module->module_id, time);
    if (known && time < known->unloaded && strcmp(known->path, module->path) == 0)
        return true;
    size_t path_size = strlen(module->path) + 1;
    struct module_record *record = malloc(sizeof *record + path_size);
    struct map_entry *entry = record ? map_add_u64(&modules.newest, module->module_id, NULL) : NULL;
    if (!entry) {
        free(record);
        return false;
    }
    *record = (struct module_record){*module, entry->pointer, time, STILL_LOADED};
    record->module.path = memcpy(record->path, module->path, path_size);
    entry->pointer = record;
    if (record->older) {
        record->older->unloaded = MIN(record->older->unloaded, time);
        modules.ids_may_repeat = true;
    }
    if (modules.ids_may_repeat) {
        record->module.module_id = MOVED_IDS + ++modules.moved_count;
        record->module.assembly_id = record->module.module_id;
    }
    return true;
}

void managed_modules_unload(uint64_t module_id, uint64_t time)
{
    struct module_record *record = find_record(module_id, time);
    if (record)
        record->unloaded = MIN(record->unloaded, time);
    modules.ids_may_repeat = true;
}

const struct managed_module *managed_modules_find(uint64_t module_id, uint64_t time)
{
    struct module_record *record = find_record(module_id, time);
    return record ? &record->module : NULL;
}

static struct module_record *without_unloaded(struct module_record *list, uint64_t before)
{
    for (struct module_record **link = &list; *link;) {
        struct module_record *record = *link;
        if (record->unloaded <= before) {
            *link = record->older;
            free(record);
        } else {
            link = &record->older;
        }
    }
    return list;
}

void managed_modules_forget(uint64_t unloaded_before)
{
    MAP_FOREACH (entry, &modules.newest) {
        entry->pointer = without_unloaded(entry->pointer, unloaded_before);
        if (!entry->pointer)
            map_remove(&modules.newest, entry);
    }
}

void managed_modules_release(void)
{
    managed_modules_forget(STILL_LOADED);
    map_release(&modules.newest);
    memset(&modules, 0, sizeof modules);
}
