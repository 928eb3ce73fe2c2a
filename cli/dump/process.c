#include "cli/dump/process.h"

#include <inttypes.h>

#include "cli/dump/dac_file.h"
#include "cli/dump/type_name.h"

#define TYPE_HAS_ITEMS 0x80000000U
#define MAX_RUNS 65536

static bool read_threads(struct dump_process *process)
{
    if (!DAC_CALL(process->dac.sos, DAC_THREAD_STORE, DAC_OUT(&process->store)))
        return false;
    SCOPED(map) seen = {0};
    for (uint64_t address = process->store.first; address != 0;) {
        struct dump_thread thread = {.address = address, .index = -1};
        bool is_new;
        map_add_u64(&seen, address, &is_new);
        if (!is_new || !DAC_CALL(process->dac.sos, DAC_THREAD, address, DAC_OUT(&thread.data)))
            return false;
        if (process->target->add_thread)
            process->target->add_thread(process->target->memory.context, thread.data.os_id);
        VEC_FOREACH (os_thread, &process->target->threads)
            if (os_thread->id == thread.data.os_id)
                thread.index = (int)(os_thread - process->target->threads.items);
        VEC_PUSH(&process->threads, thread);
        address = thread.data.next;
    }
    return true;
}

bool dump_process_open(struct dump_process *process, const struct dump_target *target,
                       const char *dac, struct error *error)
{
    *process = (struct dump_process){.target = target, .clr.target = &target->memory};
    process->debug_files.warnings = &process->warnings;
    SCOPED(buf) path = {0};
    if (!dac_file_choose(target, dac, &path, error))
        return false;
    SCOPED_MEMORY char *runtime = dac_file_runtime(buf_text(&path));
    if (target->offer_runtime)
        target->offer_runtime(target->memory.context, runtime);
    if (!dac_open(&process->dac, target, buf_text(&path), error))
        return false;
    struct clr_exports exports = {0};
    clr_exports_find(&exports, &target->memory, target->runtime);
    if (!clr_layout_init(&process->clr.layout, &target->memory, exports, error))
        return error_prefix(error, "the runtime is not .NET 8 or later, or the dump is damaged");
    (void)DAC_CALL(process->dac.sos, DAC_COMMON_TYPES, DAC_OUT(&process->common));
    return read_threads(process) ||
           error_set(error, "the runtime's list of threads is damaged; take another dump");
}

uint64_t dump_number(struct dump_process *process, uint64_t address, size_t size)
{
    const struct clr_target *memory = &process->target->memory;
    uint64_t number = 0;
    process->window = process->target->view(memory->context, address);
    return memory->read(memory->context, address, &number, size) ? number : 0;
}

/* The collector's description of the references lies below the type, and begins with a count. */
static void read_runs(struct dump_process *process, struct managed_type *type)
{
    uint64_t at = type->address - 8;
    int64_t count = (int64_t)dump_word(process, at);
    for (int64_t i = 0; i < MIN(count, MAX_RUNS); i++, at -= 16)
        VEC_PUSH(&type->runs,
                 (struct dump_run){dump_word(process, at - 8), dump_word(process, at - 16)});
    if (count < 0)
        type->repeats_from = dump_word(process, at -= 8);
    for (int64_t i = 0; i > MAX(count, -MAX_RUNS); i--) {
        uint64_t run = dump_word(process, at -= 8);
        VEC_PUSH(&type->runs, (struct dump_run){run >> 32, (run & UINT32_MAX) * 8});
    }
}

struct managed_type *dump_type_load(struct dump_process *process, uint64_t address)
{
    struct map_entry *entry = map_find_u64(&process->types, address);
    struct dac_type data = {0};
    if (entry || !address)
        return entry ? entry->pointer : NULL;
    entry = map_add_u64(&process->types, address, NULL);
    if (!DAC_CALL(process->dac.sos, DAC_TYPE, address, DAC_OUT(&data)))
        return NULL;
    struct managed_type *type = entry->pointer = malloc(sizeof *type);
    uint64_t head = dump_word(process, address);
    *type = (struct managed_type){.address = address,
                                  .index = (uint32_t)map_index(&process->types, entry),
                                  .base_size = (uint32_t)(head >> 32),
                                  .item_size = head & TYPE_HAS_ITEMS ? (uint16_t)head : 0,
                                  .data = data};
    if (data.is_free)
        return type;
    if (data.has_references)
        read_runs(process, type);
    uint64_t collectible[2] = {0};
    if (DAC_CALL(process->dac.sos6, DAC6_COLLECTIBLE, address, DAC_OUT(collectible)))
        type->loader_object = dump_word(process, collectible[0]);
    return type;
}

const char *dump_type_name(struct dump_process *process, struct managed_type *type)
{
    if (type && !type->name) {
        SCOPED_MEMORY char *own = dac_name(&process->dac, DAC_TYPE_NAME, type->address);
        struct buf name = {0};
        if (own)
            dac_type_name_put(own, &name);
        else
            buf_printf(&name, "<unknown_type_%" PRIx64 ">", type->address);
        process->lacks_names |= !own;
        type->name = buf_take_text(&name);
    }
    return type ? type->name : "Unknown";
}

bool dump_field_find(struct dump_process *process, uint64_t type, const char *name,
                     struct dac_field *field)
{
    struct clr_reader reader = {.target = &process->target->memory};
    struct clr_member member;
    return clr_member_find(&member, &process->clr, &reader, type, name) &&
           DAC_CALL(process->dac.sos, DAC_FIELD, member.id, DAC_OUT(field));
}

bool dump_field_offset(struct dump_process *process, struct managed_type *type, const char *name,
                       uint32_t *offset)
{
    if (!type || type->data.is_free)
        return false;
    bool is_new;
    struct map_entry *entry = map_add(&type->found, name, strlen(name), &is_new);
    struct dac_field field;
    if (is_new && dump_field_find(process, type->address, name, &field) && !field.is_static)
        entry->value = field.offset + UINT64_C(1);
    *offset = (uint32_t)(entry->value - 1);
    return entry->value != 0;
}

uint64_t dump_field(struct dump_process *process, uint64_t object, const char *name, size_t size)
{
    uint32_t offset;
    return dump_field_offset(process, dump_type_of(process, object), name, &offset)
               ? dump_number(process, object + CLR_OBJECT_HEADER + offset, size)
               : 0;
}

void dump_string_put(struct dump_process *process, uint64_t string, uint32_t limit, struct buf *out)
{
    size_t start = out->size;
    clr_string_put(&(struct clr_reader){.target = &process->target->memory}, string, limit, out);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == 0)
            out->data[i] = '.';
}
