#include "cli/symbols/places.h"

#include "lib/events/runtime_events.h"

/* Each chunk repeats its places. One whose code was going away may have been told less fully. */
static void take_place(struct places *places, const struct nettrace_event *event)
{
    struct cursor rest = event_payload(event);
    struct place_fields told = decode_next_place(&rest, event->pointer_size);
    const struct place *known = places_find(places, told.Address);
    if (!told.whole || told.Kind > PLACE_IN_HANDLER || told.Inlined > PLACE_MAX_INLINED ||
        (known && known->step_count > told.Inlined))
        return;
    struct place place = {told.Address, told.Kind, told.Inlined + 1, places->steps.count};
    for (uint32_t i = 0; i < told.Inlined; i++) {
        struct inlined_fields inlined = decode_next_inlined(&rest, event->pointer_size);
        VEC_PUSH(&places->steps, (struct place_step){inlined.Method, inlined.Offset});
    }
    if (rest.failed) {
        places->steps.count = place.first_step;
        return;
    }
    VEC_PUSH(&places->steps, (struct place_step){told.Address - told.Distance, told.Offset});
    map_add_u64(&places->by_address, told.Address, NULL)->value = places->all.count;
    VEC_PUSH(&places->all, place);
}

static struct place_module *module_of(struct places *places, uint64_t id)
{
    struct map_entry *entry = map_add_u64(&places->modules, id, NULL);
    if (!entry->pointer)
        entry->pointer = calloc(1, sizeof(struct place_module));
    return entry->pointer;
}

static void set_once(struct place_module *module, char **text, struct event_text told)
{
    char *copy = event_text_copy(told);
    module->is_ambiguous |= *text && strcmp(*text, copy) != 0;
    free(*text);
    *text = copy;
}

void places_take_event(struct places *places, enum event_role role,
                       const struct nettrace_event *event)
{
    if (role == ROLE_PLACE) {
        take_place(places, event);
    } else if (role == ROLE_MODULE) {
        struct module_fields told = decode_module(event);
        struct place_module *module = module_of(places, told.ModuleID);
        set_once(module, &module->path, told.ModuleILPath);
    } else if (role == ROLE_PDB) {
        struct pdb_fields told = decode_pdb(event);
        struct place_module *module = module_of(places, told.ModuleId);
        set_once(module, &module->pdb_id, told.Id);
        set_once(module, &module->pdb_path, told.Path);
        set_once(module, &module->bundle, told.Bundle);
    }
}

const struct place *places_find(const struct places *places, uint64_t address)
{
    const struct map_entry *entry = map_find_u64(&places->by_address, address);
    return entry ? &places->all.items[entry->value] : NULL;
}

const struct place_module *places_module(const struct places *places, uint64_t id)
{
    const struct map_entry *entry = map_find_u64(&places->modules, id);
    const struct place_module *module = entry ? entry->pointer : NULL;
    return module && module->path && module->pdb_id && !module->is_ambiguous ? module : NULL;
}

void places_release(struct places *places)
{
    MAP_FOREACH (entry, &places->modules) {
        struct place_module *module = entry->pointer;
        free(module->path);
        free(module->pdb_id);
        free(module->pdb_path);
        free(module->bundle);
        free(module);
    }
    map_release(&places->modules);
    map_release(&places->by_address);
    VEC_RELEASE(&places->all);
    VEC_RELEASE(&places->steps);
}
