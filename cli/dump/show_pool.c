/* threadpool. */
#include "cli/dump/listing.h"

#define MAX_ITEMS (1U << 24)
#define MAX_SEGMENTS 4096

enum {
    ITEMS,
    STAT
};

static const struct option_spec options[] = {
    [ITEMS] = {{"-wi"}, .help = "List the queued work items."},
    [STAT] = {{"-stat", "-summary"}, .help = "Sum them by type."},
    {{"-ti", "-hc"},
     OPTION_REFUSED,
     .help = "is not available: dotnet-dump shows the hill climbing log"},
};

static void print_counts(struct dump_process *process, uint64_t pool)
{
    struct dac_field separated, counts;
    if (!dump_field_find(process, dump_word(process, pool), "_separated", &separated) ||
        !dump_field_find(process, separated.type, "counts", &counts)) {
        puts("Failed to obtain ThreadPool data.");
        return;
    }
    /* Two numbers of 15 bits, each in 16: the workers that run, and those that exist. */
    uint64_t both = dump_word(process, pool + CLR_OBJECT_HEADER + separated.offset + counts.offset);
    int running = (int)(both & INT16_MAX), total = (int)(both >> 16 & INT16_MAX);
    printf("Using the Portable thread pool.\n\nCPU utilization:  %d%%\nWorkers Total:    "
           "%d\nWorkers Running:  %d\n"
           "Workers Idle:     %d\nWorker Min Limit: %d\nWorker Max Limit: %d\n\n",
           (int)dump_field(process, pool, "_cpuUtilization", sizeof(int32_t)), total, running,
           total - running, (int)dump_field(process, pool, "_minThreads", sizeof(int16_t)),
           (int)dump_field(process, pool, "_maxThreads", sizeof(int16_t)));
}

/* A ConcurrentQueue's slots hold no reference but their items. */
static void take_queue(struct dump_heap *heap, uint64_t queue, dump_addresses *items)
{
    uint64_t segment = dump_reference(heap->process, queue, "_head");
    for (int i = 0; segment && i < MAX_SEGMENTS && items->count < MAX_ITEMS; i++) {
        dump_references(heap, dump_reference(heap->process, segment, "_slots"), items);
        segment = dump_reference(heap->process, segment, "_nextSegment");
    }
}

static void take_shared_queues(struct dump_heap *heap, uint64_t owner, dump_addresses *urgent,
                               dump_addresses *items)
{
    struct dump_process *process = heap->process;
    SCOPED_MEMORY dump_addresses queues = {0};
    take_queue(heap, dump_reference(process, owner, "highPriorityWorkItems"), urgent);
    VEC_PUSH(&queues, dump_reference(process, owner, "workItems"));
    VEC_PUSH(&queues, dump_reference(process, owner, "lowPriorityWorkItems"));
    dump_references(heap, dump_reference(process, owner, "_assignableWorkItemQueues"), &queues);
    VEC_FOREACH (queue, &queues)
        take_queue(heap, *queue, items);
}

static bool run(struct dump_session *session, const struct arguments *arguments,
                struct error *error)
{
    (void)error;
    struct dump_process *process = &session->process;
    SCOPED_MEMORY dump_addresses items = {0};
    SCOPED_MEMORY dump_addresses others = {0};
    uint64_t pool = 0;
    for (struct dump_walk walk = {.heap = &session->heap}; dump_walk_next(&walk);) {
        const char *name = dump_type_name(process, walk.type);
        if (strcmp(name, "System.Threading.PortableThreadPool") == 0)
            pool = walk.object;
        else if (strcmp(name, "System.Threading.ThreadPoolWorkQueue") == 0)
            take_shared_queues(walk.heap, walk.object, &items, &others);
        else if (strcmp(name, "System.Threading.ThreadPoolWorkQueue+WorkStealingQueue") == 0)
            dump_references(walk.heap, dump_reference(process, walk.object, "m_array"), &others);
    }
    if (pool)
        print_counts(process, pool);
    else
        puts("The thread pool has not been used.");
    size_t urgent_count = items.count;
    VEC_FOREACH (item, &others)
        VEC_PUSH(&items, *item);
    SCOPED(listing) listing = {.process = process, .only_sums = true};
    if (dump_flag(arguments, ITEMS) && items.count > 0)
        printf("%-17s %-16s Type\n", "Queue", "Object");
    for (size_t i = 0; i < items.count; i++) {
        struct managed_type *type = dump_type_of(process, items.items[i]);
        if (dump_flag(arguments, ITEMS))
            dump_print("%-17s %-16.12" PRIx64 " %s",
                       i < urgent_count ? "[Global high-pri]" : "[Global]", items.items[i],
                       dump_type_name(process, type));
        if (type && dump_flag(arguments, STAT))
            listing_add(&listing, items.items[i], type);
    }
    listing_print_sums(&listing);
    if (dump_flag(arguments, STAT) && items.count == 0)
        puts("No queued work items.");
    return true;
}

const struct dump_command dump_command_threadpool = {
    {"threadpool"},          NULL, "Show the thread pool's workers and queues.",
    DUMP_SYNTAX(options, 0), true, run};
