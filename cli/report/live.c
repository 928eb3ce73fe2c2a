#include "cli/report/breakdown_table.h"
#include "cli/report/report.h"

static const char *const age_names[LIVE_AGES] = {
    "under 10 s", "under a minute", "under 10 minutes", "under an hour", "under a day", "older"};

static void put_ages(struct sheet *sheet, const struct model *model, const struct live_kept *kept)
{
    static const struct column columns[] = {{"bytes", "Bytes"},
                                            {"percent", "Share"},
                                            {"below_us", NULL},
                                            {"age", "Age"},
                                            {"method", "Mostly"}};
    sheet_table(sheet, "ages", "By age", columns, COUNT_OF(columns));
    for (size_t age = 0; age < LIVE_AGES; age++) {
        const struct breakdown *bytes = &kept->by_age[age];
        const char *method;
        uint64_t weight;
        breakdown_blame(bytes, model, &method, &weight);
        if (bytes->count > 0)
            sheet_row(
                sheet,
                (struct cell[]){AS_BYTES(bytes->weight),
                                AS_PERCENT(percent_of(bytes->weight, kept->by_type.weight)),
                                known_if(age + 1 < LIVE_AGES, AS_DURATION(live_age_limits_ns[age])),
                                AS_TEXT(age_names[age]), AS_TEXT(method)});
    }
    sheet_end_table(sheet, 0);
}

static void put_last_look(struct sheet *sheet, const struct gc_log *gc)
{
    const struct collection *last = NULL;
    VEC_FOREACH (collection, &gc->collections)
        last = collection->generation == GC_GEN2 && collection->has_sizes ? collection : last;
    sheet_line(sheet, "Checked");
    sheet_figure(sheet, "last_full_collection_us", "by a full collection at #",
                 known_if(last, AS_MOMENT(last ? last->start_ns : 0)));
    sheet_put(sheet, last ? "; old objects that died since still count"
                          : "by no full collection, so old objects that have died still count");
}

static void put_kind(struct sheet *sheet, const struct model *model,
                     const struct process_analysis *process, enum live_kind kind)
{
    const struct live_kept *kept = &process->live.of[kind];
    sheet_line(sheet, kind == LIVE_NATIVE ? "Live native" : "Live managed");
    sheet_figure(sheet, "bytes", "about #", AS_BYTES(kept->by_type.weight));
    sheet_figure(sheet, "samples", "estimated from # samples", AS_COUNT(kept->by_type.count));
    if (kind == LIVE_NATIVE) {
        uint64_t own = 0;
        VEC_FOREACH (row, &kept->by_type.rows)
            add_saturating(&own, *breakdown_name(&kept->by_type, row) ? row->weight : 0);
        sheet_figure(sheet, "runtime_bytes", own > 0 ? "# of it the runtime's own" : NULL,
                     AS_BYTES(own));
    }
    if (kind == LIVE_MANAGED)
        put_last_look(sheet, &process->gc);
    struct breakdown_table table = {&kept->by_type, .unit = BREAKDOWN_OF_BYTES};
    if (kind == LIVE_MANAGED) {
        table.name = (struct column){"type", "Type"};
        breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_NAME, "types", "By type");
    }
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_METHOD, "methods", "By method");
    put_ages(sheet, model, kept);

    SCOPED(breakdown) gains = {0};
    live_gains(kept, model, LIVE_STEPS / 2, LIVE_STEPS, &gains);
    breakdown_table_put(sheet, model, &(struct breakdown_table){&gains, .unit = BREAKDOWN_OF_SUMS},
                        BREAKDOWN_BY_METHOD, "gains", "Gained in the second half of the time");
    if (process->process->has_routes || sheet->object)
        breakdown_table_put(sheet, model,
                            &(struct breakdown_table){&kept->by_route, BREAKDOWN_OF_BYTES,
                                                      .name = {"route", "Route"}},
                            BREAKDOWN_BY_NAME, "routes", "By route");
    breakdown_table_put(sheet, model, &table, BREAKDOWN_BY_STACK, "stacks", "By stack");
}

static void fill(struct sheet *sheet, const struct model *model,
                 const struct process_analysis *process)
{
    for (enum live_kind kind = 0; kind < LIVE_KINDS; kind++) {
        sheet_value(sheet, live_kind_names[kind], AS_UNKNOWN);
        if (!process->live.of[kind].recorded)
            continue;
        sheet_object(sheet, live_kind_names[kind]);
        put_kind(sheet, model, process, kind);
        sheet_end(sheet);
    }
}

const struct report live_report = {
    .name = "live",
    .help = "Who allocated the memory that is still alive, and how old it is.",
    .flags = TAKES_NUMBER | TAKES_LIST | TAKES_ROUTE,
    .analysis = ANALYSIS_LIVE,
    .fill = fill,
    .events = "readings of live memory",
    .profile = "live-heap,native-memory",
};
