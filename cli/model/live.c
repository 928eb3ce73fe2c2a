#include "cli/model/live.h"

#include "cli/model/process_loader.h"

static enum view view_of(const struct live_memory *live, const struct live_heap *heap)
{
    return live_view((enum live_kind)(heap - live->heaps));
}

/* For an observer that wants to know how the memory grew. */
static void tell_span(struct process_loader *loader, const struct weighing *block, int64_t until_ns)
{
    struct weighing span = *block;
    span.is_history = true;
    span.life.until_ns = until_ns;
    if (loader->pass->second)
        weight_sums_add(loader, &span);
}

static void empty(struct map *weighings)
{
    MAP_FOREACH (entry, weighings)
        free(entry->pointer);
    map_release(weighings);
    *weighings = (struct map){0};
}

static void take_reading(struct process_loader *loader, const struct nettrace_event *event)
{
    struct live_memory *live = &loader->samples.live;
    struct live_reading_fields told = decode_live_reading(event);
    int64_t time_ns = run_pass_time(loader->pass, event->timestamp);
    uint64_t to_ns = loader->pass->options->selection.to_ns;
    live->reading = NULL;
    if (!told.whole || told.Kind >= LIVE_KINDS)
        return;
    loader->process->view_samples[live_view(told.Kind)]++;
    if (to_ns > 0 && time_ns > (int64_t)to_ns)
        return;
    struct live_heap *heap = live->reading = &live->heaps[told.Kind];
    heap->read_at = event->timestamp;
    if (!told.IsWhole)
        return;
    MAP_FOREACH (block, &heap->blocks)
        tell_span(loader, block->pointer, time_ns);
    empty(&heap->blocks);
    empty(&heap->sites);
}

static uint32_t stack_of(struct process_loader *loader, struct cursor payload, uint64_t timestamp)
{
    SCOPED_VEC(uint64_t) told = {0};
    (void)VEC_RESERVE(&told, 1);
    while (payload.left >= sizeof(uint64_t))
        VEC_PUSH(&told, cursor_u64(&payload));
    const uint64_t *frames = told.items;
    size_t count = told.count;
    if (loader->namer.is_logical && contexts_chain(&loader->contexts))
        frames = contexts_join(
            &loader->contexts,
            &(struct nettrace_event){.frames = frames, .frame_count = (uint32_t)count}, &count);
    return loader->pass->second
               ? stack_namer_name(&loader->namer, frames, count, timestamp, &(bool){false})
               : weight_sums_stack(&loader->sums, frames, count);
}

static struct weighing *weighing_of(struct map *weighings, uint64_t id)
{
    struct map_entry *entry = map_add_u64(weighings, id, NULL);
    if (!entry->pointer)
        entry->pointer = malloc(sizeof(struct weighing));
    return entry->pointer;
}

static void take_site(struct process_loader *loader, const struct nettrace_event *event)
{
    struct live_memory *live = &loader->samples.live;
    struct cursor payload = event_payload(event);
    struct live_site_fields told = decode_next_live_site(&payload, event->pointer_size);
    if (!told.whole)
        return;
    const char *name = event_text_in(&loader->samples.text, told.TypeName);
    struct map_entry *known = map_add(&live->type_names, name, strlen(name), NULL);
    if (!known->pointer)
        known->pointer = strdup(name);
    enum view view = view_of(live, live->reading);
    *weighing_of(&live->reading->sites, told.Id) = (struct weighing){
        .view = view,
        .stack = stack_of(loader, payload, event->timestamp),
        .leaf = view == VIEW_NATIVE_LIVE && name[0] ? weight_sums_leaf(&loader->sums, name) : 0,
        .request = contexts_tag(&loader->contexts),
        .life.type_name = known->pointer,
    };
}

static void take_block(struct process_loader *loader, const struct nettrace_event *event)
{
    struct live_heap *heap = loader->samples.live.reading;
    struct live_block_fields told = decode_live_block(event);
    int64_t time_ns = run_pass_time(loader->pass, event->timestamp);
    struct map_entry *before = told.whole ? map_find_u64(&heap->blocks, told.Id) : NULL;
    if (before) {
        tell_span(loader, before->pointer, time_ns);
        free(before->pointer);
        map_remove(&heap->blocks, before);
    }
    const struct map_entry *site = map_find_u64(&heap->sites, told.Site);
    if (!told.whole || told.Bytes == 0 || !site)
        return;
    struct weighing *block = weighing_of(&heap->blocks, told.Id);
    *block = *(const struct weighing *)site->pointer;
    block->weight = told.Bytes;
    block->timestamp = event->timestamp;
    block->thread_id = told.ThreadId;
    block->request.trace_id[0] = told.TraceIdHigh;
    block->request.trace_id[1] = told.TraceIdLow;
    block->request.is_told |= told.TraceIdHigh || told.TraceIdLow;
    block->life.born_ns = time_ns - (int64_t)(MIN(told.AgeMilliseconds, 1ULL << 40) * NS_PER_MS);
}

void live_take(struct process_loader *loader, const struct nettrace_event *event)
{
    uint32_t id = event->type->event_id;
    if (id == SELFTRACE_EVENT_LIVE_READING)
        take_reading(loader, event);
    else if (loader->samples.live.reading)
        (id == SELFTRACE_EVENT_LIVE_SITE ? take_site : take_block)(loader, event);
}

void live_end_pass(struct process_loader *loader)
{
    struct live_memory *live = &loader->samples.live;
    int64_t from_ns = (int64_t)loader->pass->options->selection.from_ns;
    bool has_ended = from_ns > 0 && run_pass_time(loader->pass, loader->newest) < from_ns;
    for (struct live_heap *heap = live->heaps; heap < live->heaps + LIVE_KINDS; heap++) {
        MAP_FOREACH (entry, &heap->blocks) {
            struct weighing *block = entry->pointer;
            tell_span(loader, block, INT64_MAX);
            block->timestamp = heap->read_at;
            if (!has_ended)
                weight_sums_add(loader, block);
        }
    }
    live_release(live);
}

void live_release(struct live_memory *live)
{
    for (struct live_heap *heap = live->heaps; heap < live->heaps + LIVE_KINDS; heap++) {
        empty(&heap->blocks);
        empty(&heap->sites);
    }
    empty(&live->type_names);
    *live = (struct live_memory){0};
}
