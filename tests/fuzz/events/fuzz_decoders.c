/*
 * On any payload, a decoder stays inside it, and steps over the same bytes as the description that
 * comes from its list of fields. The finders of pauses and raises take any events.
 */
#include <stdlib.h>

#include "lib/events/field_list.h"
#include "lib/events/line_fields.h"
#include "lib/events/lock_fields.h"
#include "lib/events/pauses.h"
#include "lib/events/place_fields.h"
#include "lib/events/runtime_events.h"
#include "lib/events/selftrace_fields.h"
#include "lib/events/starvation.h"
#include "lib/events/universal_events.h"
#include "tests/fuzz/fuzz.h"

static void ignore(void *context, const struct nettrace_value *value)
{
    (void)context;
    (void)value;
}

static void compare(const struct nettrace_event *event, const char *notation, struct cursor rest)
{
    struct nettrace_field list;
    struct nettrace_visitor visitor = {ignore, .pointer_size = event->pointer_size};
    struct cursor described = event_payload(event);
    if (!field_list_parse(&list, notation))
        abort();
    bool fits = nettrace_fields_locate(list.children, list.child_count, &described, &visitor);
    if (!rest.failed && (!fits || described.left != rest.left))
        abort();
    field_list_release(&list);
}

#define CHECK(name, FIELDS)                                                                        \
    rest = event_payload(event);                                                                   \
    decode_next_##name(&rest, event->pointer_size);                                                \
    compare(event, NOTATION(FIELDS), rest)

static void check_decoders(const struct nettrace_event *event)
{
    struct cursor rest;
    CHECK(gc_start, GC_START_FIELDS);
    CHECK(gc_stop, GC_STOP_FIELDS);
    CHECK(gc_cause, GC_CAUSE_FIELDS);
    CHECK(heap_stats, HEAP_STATS_FIELDS);
    CHECK(global_history, GLOBAL_HISTORY_FIELDS);
    CHECK(heap_history, HEAP_HISTORY_FIELDS);
    CHECK(generation, GENERATION_FIELDS);
    CHECK(allocation_tick, ALLOCATION_TICK_FIELDS);
    CHECK(allocation_sample, ALLOCATION_SAMPLE_FIELDS);
    CHECK(bulk_types, BULK_TYPES_FIELDS);
    CHECK(bulk_statics, BULK_STATICS_FIELDS);
    CHECK(bulk, BULK_FIELDS);
    CHECK(bulk_type, BULK_TYPE_FIELDS);
    CHECK(type_parameter, TYPE_PARAMETER_FIELDS);
    CHECK(bulk_static, BULK_STATIC_FIELDS);
    CHECK(bulk_root, BULK_ROOT_FIELDS);
    CHECK(bulk_dependent, BULK_DEPENDENT_FIELDS);
    CHECK(bulk_node, BULK_NODE_FIELDS);
    CHECK(bulk_edge, BULK_EDGE_FIELDS);
    CHECK(workers, WORKERS_FIELDS);
    CHECK(adjustment, ADJUSTMENT_FIELDS);
    CHECK(exception, EXCEPTION_FIELDS);
    CHECK(contention_start, CONTENTION_START_FIELDS);
    CHECK(contention_stop, CONTENTION_STOP_FIELDS);
    CHECK(method, METHOD_FIELDS);
    CHECK(named_method, NAMED_METHOD_FIELDS);
    CHECK(jitting, JITTING_FIELDS);
    CHECK(entry_point, ENTRY_POINT_FIELDS);
    CHECK(module, MODULE_FIELDS);
    CHECK(assembly_request, ASSEMBLY_REQUEST_FIELDS);
    CHECK(runtime_start, RUNTIME_START_FIELDS);
    CHECK(thread_sample, THREAD_SAMPLE_FIELDS);
    CHECK(process_info, PROCESS_INFO_FIELDS);
    CHECK(request_start, REQUEST_START_FIELDS);
    CHECK(system_process, SYSTEM_PROCESS_FIELDS);
    CHECK(mapping, MAPPING_FIELDS);
    CHECK(symbol, SYMBOL_FIELDS);
    CHECK(mapping_metadata, MAPPING_METADATA_FIELDS);
    CHECK(cpu_sample, CPU_SAMPLE_FIELDS);
    CHECK(context_switch, CONTEXT_SWITCH_FIELDS);
    CHECK(chunk, CHUNK_FIELDS);
    CHECK(place, PLACE_FIELDS);
    CHECK(inlined, INLINED_FIELDS);
    CHECK(pdb, PDB_FIELDS);
    CHECK(source_file, SOURCE_FILE_FIELDS);
    CHECK(line, LINE_FIELDS);
    CHECK(loss, LOSS_FIELDS);
    CHECK(note, NOTE_FIELDS);
    CHECK(thread_name, THREAD_NAME_FIELDS);
    CHECK(end, END_FIELDS);
    CHECK(usage, USAGE_FIELDS);
    CHECK(thread_state, THREAD_STATE_FIELDS);
    CHECK(perf_sample, PERF_SAMPLE_FIELDS);
    CHECK(thread_labels, THREAD_LABELS_FIELDS);
    CHECK(mark, MARK_FIELDS);
    CHECK(trigger, TRIGGER_FIELDS);
    CHECK(thrown, THROWN_FIELDS);
    CHECK(request_window, REQUEST_WINDOW_FIELDS);
    CHECK(provider, PROVIDER_FIELDS);
    CHECK(assembly, ASSEMBLY_FIELDS);
    CHECK(lock_type, LOCK_TYPE_FIELDS);
}

/* Each record is an id, a thread, a size, and a payload of that size. */
static void find_in(struct cursor input)
{
    struct pause_finder pauses = {0};
    struct raise_finder raises = {0};
    struct buf renumbered = {0};
    for (int64_t time = 1; input.left > 0; time++) {
        struct nettrace_type type = {.event_id = cursor_u8(&input)};
        struct nettrace_event event = {&type, (uint64_t)time, .thread_id = cursor_u8(&input)};
        struct cursor payload = cursor_split(&input, cursor_u8(&input));
        event.payload = payload.at;
        event.payload_size = (uint32_t)payload.left;
        struct pool_reading reading;
        struct raise raise;
        if (pause_finder_see(&pauses, &event) == PAUSE_ENDED && pauses.began >= event.timestamp)
            abort();
        if (pool_reading_decode(&reading, &event, time) &&
            raise_finder_see(&raises, &reading, &raise) && raise.place >= raises.seen)
            abort();
        system_event_renumber(&event, 1, 2, &renumbered);
    }
    pause_finder_release(&pauses);
    raise_finder_release(&raises);
    buf_release(&renumbered);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct nettrace_event event = {.payload = data, .payload_size = (uint32_t)size};
    uint64_t gauges[SELFTRACE_GAUGE_COUNT];
    for (event.pointer_size = 4; event.pointer_size <= 8; event.pointer_size += 4)
        check_decoders(&event);
    decode_container(&event, gauges);
    find_in(event_payload(&event));
    return 0;
}
