#include "cli/report/breakdown_table.h"
#include "cli/report/report.h"
#include "cli/report/spread.h"

static void put_counts(struct sheet *sheet, const struct process_analysis *process)
{
    static const char *const modes[] = {NULL, "workstation", "server"};
    const struct gc_log *gc = &process->gc;
    sheet_line(sheet, "Collector");
    sheet_figure(sheet, "mode", "#", AS_TEXT(modes[gc->mode]));
    sheet_figure(sheet, "heaps", gc->mode == GC_SERVER ? "heaps: #" : NULL,
                 known_if(gc->heap_count > 0, AS_COUNT(gc->heap_count)));
    sheet_line(sheet, "Collections");
    sheet_figure(sheet, "count", "#", AS_COUNT(gc->collections.count));
    sheet_figure(sheet, "per_second", "# a second",
                 AS_RATE(window_rate(process->window, gc->collections.count)));
    sheet_line(sheet, "Time in GC");
    sheet_figure(sheet, "pause_percent", "#",
                 AS_PERCENT(percent_of(gc->pause_ns, window_length(process->window))));
    sheet_figure(sheet, "pause_us", "# of pauses", AS_DURATION(gc->pause_ns));

    SCOPED(spread) pauses = {0};
    VEC_FOREACH (pause, &gc->pauses)
        spread_add(&pauses, pause->duration_ns);
    sheet_line(sheet, "Pauses");
    sheet_figure(sheet, "pause_p50_us", "median #", spread_percentile(&pauses, 50));
    sheet_figure(sheet, "pause_p90_us", "p90 #", spread_percentile(&pauses, 90));
    sheet_figure(sheet, "pause_p99_us", "p99 #", spread_percentile(&pauses, 99));
    sheet_figure(sheet, "pause_max_us", "longest #", spread_percentile(&pauses, 100));
}

static void put_sizes(struct sheet *sheet, const struct gc_log *gc)
{
    struct collection first = {0};
    struct collection last = {0};
    uint64_t peak = 0;
    uint64_t promoted = 0;
    uint32_t pinned = 0;
    VEC_FOREACH (collection, &gc->collections) {
        if (!collection->has_sizes)
            continue;
        first = first.has_sizes ? first : *collection;
        last = *collection;
        peak = MAX(peak, collection->heap_before);
        pinned = MAX(pinned, collection->pinned_objects);
        add_saturating(&promoted, collection->promoted);
    }
    bool known = last.has_sizes;
    sheet_line(sheet, "Heap");
    sheet_figure(sheet, "heap_first_bytes", "# after the first collection",
                 known_if(known, AS_BYTES(first.heap_after)));
    sheet_figure(sheet, "heap_last_bytes", "# after the last",
                 known_if(known, AS_BYTES(last.heap_after)));
    sheet_line(sheet, "Large objects");
    sheet_figure(sheet, "large_first_bytes", "# after the first collection",
                 known_if(known, AS_BYTES(first.after[GC_LARGE])));
    sheet_figure(sheet, "large_last_bytes", "# after the last",
                 known_if(known, AS_BYTES(last.after[GC_LARGE])));
    sheet_line(sheet, "Peak");
    sheet_figure(sheet, "heap_peak_bytes", "# before a collection",
                 known_if(peak > 0, AS_BYTES(peak)));
    sheet_line(sheet, "Fragmentation");
    sheet_figure(
        sheet, "fragmentation_percent", "# of the heap after the last collection",
        known_if(last.has_history, AS_PERCENT(percent_of(last.fragmentation, last.heap_after))));
    sheet_line(sheet, "Survivors");
    sheet_figure(sheet, "promoted_bytes", "# promoted", known_if(known, AS_BYTES(promoted)));
    sheet_figure(sheet, "pinned_objects_max", "at most # pinned objects",
                 known_if(known, AS_COUNT(pinned)));
}

static void put_generations(struct sheet *sheet, const struct process_analysis *process)
{
    static const struct column columns[] = {
        {"generation", "Gen"},          {"count", "Count"},         {"per_second", "Per second"},
        {"pause_us", "Paused"},         {"pause_p50_us", "Median"}, {"pause_max_us", "Longest"},
        {"promoted_bytes", "Promoted"},
    };
    sheet_table(sheet, "generations", "By generation", columns, COUNT_OF(columns));
    for (uint32_t generation = GC_GEN0; generation <= GC_GEN2; generation++) {
        SCOPED(spread) pauses = {0};
        uint64_t promoted = 0;
        VEC_FOREACH (collection, &process->gc.collections) {
            if (collection->generation != generation)
                continue;
            add_saturating(&promoted, collection->promoted);
            if (collection->has_pause)
                spread_add(&pauses, collection->pause_ns);
        }
        uint64_t count = process->gc.by_generation[generation];
        sheet_row(sheet, (struct cell[]){AS_COUNT(generation), AS_COUNT(count),
                                         AS_RATE(window_rate(process->window, count)),
                                         AS_DURATION(pauses.sum), spread_percentile(&pauses, 50),
                                         spread_percentile(&pauses, 100), AS_BYTES(promoted)});
    }
    sheet_end_table(sheet, 0);
}

static const struct column collection_columns[] = {
    {"number", "GC"},
    {"start_us", "At"},
    {"generation", NULL},
    {"type", NULL},
    {NULL, "Gen"},
    {"reason", "Reason"},
    {"pause_us", "Pause"},
    {"duration_us", NULL},
    {"before_bytes", "Before"},
    {"after_bytes", "After"},
    {"promoted_bytes", "Promoted"},
    {"fragmentation_bytes", "Free"},
    {"pinned_objects", NULL},
    {"gen0_bytes", NULL},
    {"gen1_bytes", NULL},
    {"gen2_bytes", NULL},
    {"large_bytes", NULL},
    {"pinned_heap_bytes", NULL},
    {"method", NULL},
};

static void put_collection(struct sheet *sheet, const struct model *model,
                           const struct collection *gc)
{
    static const char *const generations[] = {"0", "1", "2"};
    bool sized = gc->has_sizes;
    const struct cell cells[COUNT_OF(collection_columns)] = {
        AS_COUNT(gc->number),
        AS_MOMENT(gc->start_ns),
        AS_COUNT(gc->generation),
        AS_TEXT(gc_type_name(gc->type)),
        AS_TEXT(gc->type == GC_BACKGROUND ? "2bg" : generations[gc->generation]),
        AS_TEXT(gc_reason_name(gc->reason)),
        known_if(gc->has_pause, AS_DURATION(gc->pause_ns)),
        known_if(gc->duration_ns > 0, AS_DURATION(gc->duration_ns)),
        known_if(gc->has_history, AS_BYTES(gc->heap_before)),
        known_if(sized, AS_BYTES(gc->heap_after)),
        known_if(sized, AS_BYTES(gc->promoted)),
        known_if(gc->has_history, AS_BYTES(gc->fragmentation)),
        known_if(sized, AS_COUNT(gc->pinned_objects)),
        known_if(sized, AS_BYTES(gc->after[GC_GEN0])),
        known_if(sized, AS_BYTES(gc->after[GC_GEN1])),
        known_if(sized, AS_BYTES(gc->after[GC_GEN2])),
        known_if(sized, AS_BYTES(gc->after[GC_LARGE])),
        known_if(sized, AS_BYTES(gc->after[GC_PINNED])),
        AS_TEXT(sheet->object ? stack_blamed_name(model, gc->stack) : NULL),
    };
    sheet_row(sheet, cells);
}

static int longest_first(const void *left, const void *right)
{
    const struct collection *a = *(const struct collection *const *)left;
    const struct collection *b = *(const struct collection *const *)right;
    return ORDER_OF(b->pause_ns, a->pause_ns);
}

static void put_collections(struct sheet *sheet, const struct model *model, const struct gc_log *gc)
{
    SCOPED_VEC(const struct collection *) chosen = {0};
    VEC_FOREACH (collection, &gc->collections)
        VEC_PUSH(&chosen, collection);
    size_t count = sheet->object ? chosen.count : sheet_rows_wanted(sheet, chosen.count);
    if (count < chosen.count)
        VEC_SORT(&chosen, longest_first);
    sheet_table(sheet, "collections", count < chosen.count ? "Longest pauses" : "Collections",
                collection_columns, COUNT_OF(collection_columns));
    for (size_t i = 0; i < count; i++)
        put_collection(sheet, model, chosen.items[i]);
    sheet_end_table(sheet, chosen.count);
}

static void put_heap_walks(struct sheet *sheet, const struct model *model, const struct gc_log *gc)
{
    size_t total = gc->heap_walks.count;
    size_t count = sheet->object ? total : sheet_rows_wanted(sheet, total);
    sheet_table(sheet, "heap_walks", "Heap walks, which a tool asked for; not counted above",
                collection_columns, COUNT_OF(collection_columns));
    for (size_t i = 0; i < count; i++)
        put_collection(sheet, model, &gc->heap_walks.items[i]);
    sheet_end_table(sheet, total);
}

static void put_triggers(struct sheet *sheet, const struct model *model,
                         const struct process_analysis *process, uint32_t lowest_generation)
{
    SCOPED(breakdown) triggers = {0};
    gc_log_triggers(&process->gc, lowest_generation, &triggers);
    bool has_stacks = false;
    VEC_FOREACH (row, &triggers.rows)
        has_stacks |= row->stack != STACK_NONE;
    bool is_full = lowest_generation == GC_GEN2;
    if (has_stacks || sheet->object)
        breakdown_table_put(
            sheet, model,
            &(struct breakdown_table){&triggers, BREAKDOWN_OF_EVENTS, .window = process->window},
            BREAKDOWN_BY_METHOD, is_full ? "gen2_methods" : "methods",
            is_full ? "Gen 2 by the method that set it off" : "By the method that set it off");
}

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    if (!sheet->object && process->gc.collections.count == 0) {
        sheet_remark(sheet, "There was no collection.");
    } else {
        put_counts(sheet, process);
        put_sizes(sheet, &process->gc);
        put_generations(sheet, process);
        put_collections(sheet, model, &process->gc);
        put_triggers(sheet, model, process, GC_GEN0);
        put_triggers(sheet, model, process, GC_GEN2);
    }
    put_heap_walks(sheet, model, &process->gc);
}

static bool write_gc(struct sheet *sheet, struct report_request *request, struct error *error)
{
    if (!report_write_analysis(sheet, request, error))
        return false;
    if (request->loading.selection.thread)
        warnings_add(&request->model.warnings,
                     "a collection stops every thread, so gc ignores --thread");
    return true;
}

const struct report gc_report = {
    .name = "gc",
    .help = "Collections: their pauses, reasons and sizes, and the heap's growth.",
    .flags = TAKES_NUMBER | TAKES_LIST,
    .analysis = ANALYSIS_GC,
    .fill = fill,
    .events = "garbage collections",
    .profile = "gc-collect",
    .write = write_gc,
};
