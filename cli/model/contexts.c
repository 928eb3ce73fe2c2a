#include "cli/model/contexts.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/base/text.h"
#include "cli/model/logical_stack.h"
#include "cli/trace/redact.h"
#include "lib/events/selftrace_fields.h"

#define UNKNOWN_PERCENT_TO_WARN 5

bool route_matches(const char *glob, const char *name)
{
    if (strcmp(name, ROUTE_NONE) == 0 || strcmp(name, ROUTE_UNKNOWN) == 0)
        return strcasecmp(glob, name) == 0;
    const char *template = glob[0] == '/' ? strchr(name, '/') : NULL;
    return text_matches(template ? template : name, glob, true);
}

static uint32_t route_id(struct contexts *contexts, const char *name)
{
    bool added;
    struct map_entry *entry = map_add(&contexts->routes, name, strlen(name), &added);
    if (added && contexts->selection->route)
        entry->value = route_matches(contexts->selection->route, name);
    return FIRST_ROUTE_ID + (uint32_t)map_index(&contexts->routes, entry);
}

void contexts_take(struct contexts *contexts, const struct nettrace_event *event)
{
    struct cursor payload = event_payload(event);
    struct context_fields told = decode_next_context(&payload, event->pointer_size);
    contexts->is_pending = told.whole;
    if (!told.whole)
        return;
    const char *route = event_text_in(&contexts->text, told.Route);
    uint32_t without = told.Flags & SELFTRACE_CONTEXT_UNREAD ? ROUTE_ID_UNKNOWN : ROUTE_ID_NONE;
    contexts->tag = (struct request_tag){{told.TraceIdHigh, told.TraceIdLow},
                                         told.SpanId,
                                         route[0] ? route_id(contexts, route) : without,
                                         .is_told = true};
    contexts->thread_id = told.ThreadId;
    contexts->timestamp = event->timestamp;
    contexts->kept = told.Kept;
    contexts->flags = told.Flags;
    contexts->callers_serial =
        map_index(&contexts->chains, map_add(&contexts->chains, payload.at, payload.left, NULL));
    contexts->callers.count = 0;
    while (payload.left >= sizeof(uint64_t))
        VEC_PUSH(&contexts->callers, cursor_u64(&payload));
}

const uint64_t *contexts_join(struct contexts *contexts, const struct nettrace_event *event,
                              size_t *count)
{
    size_t kept = MIN(contexts->kept, event->frame_count);
    /* Frames between the record's last and the callers are missing. */
    bool is_short = kept < contexts->kept;
    contexts->joined.count = 0;
    for (size_t i = 0; i < event->frame_count; i++) {
        VEC_PUSH(&contexts->joined, event->frames[i]);
        if (i + 1 != kept || is_short)
            continue;
        VEC_PUSH(&contexts->joined, SEAM_ADDRESS);
        VEC_FOREACH (caller, &contexts->callers)
            VEC_PUSH(&contexts->joined, *caller);
        VEC_PUSH(&contexts->joined,
                 contexts->flags & SELFTRACE_CONTEXT_CUT ? SEAM_ADDRESS_OF_CUT : SEAM_ADDRESS);
    }
    *count = contexts->joined.count;
    return *count > 0 ? contexts->joined.items : event->frames;
}

const char *contexts_route_name(const struct contexts *contexts, uint32_t route)
{
    if (route < FIRST_ROUTE_ID)
        return route == ROUTE_ID_NONE ? ROUTE_NONE : ROUTE_UNKNOWN;
    return contexts->is_redacted ? REDACTED_TEXT
                                 : map_key(&contexts->routes,
                                           &contexts->routes.entries.items[route - FIRST_ROUTE_ID]);
}

bool contexts_select(const struct contexts *contexts, const struct request_tag *tag)
{
    const struct selection *selection = contexts->selection;
    if (selection->trace_id &&
        memcmp(tag->trace_id, selection->trace_id_numbers, sizeof tag->trace_id) != 0)
        return false;
    if (!selection->route)
        return true;
    return tag->route < FIRST_ROUTE_ID
               ? route_matches(selection->route, contexts_route_name(contexts, tag->route))
               : contexts->routes.entries.items[tag->route - FIRST_ROUTE_ID].value;
}

struct sample_context contexts_describe(const struct contexts *contexts,
                                        const struct request_tag *tag, struct context_texts *texts)
{
    struct sample_context context = {.labels = "", .is_unknown = tag->route == ROUTE_ID_UNKNOWN};
    if (tag->route >= FIRST_ROUTE_ID)
        context.route = contexts_route_name(contexts, tag->route);
    if ((tag->trace_id[0] || tag->trace_id[1]) && !contexts->is_redacted) {
        snprintf(texts->trace_id, sizeof texts->trace_id, "%016" PRIx64 "%016" PRIx64,
                 tag->trace_id[0], tag->trace_id[1]);
        context.trace_id = texts->trace_id;
    }
    if (tag->span_id && !contexts->is_redacted) {
        snprintf(texts->span_id, sizeof texts->span_id, "%016" PRIx64, tag->span_id);
        context.span_id = texts->span_id;
    }
    return context;
}

void contexts_release(struct contexts *contexts)
{
    map_release(&contexts->routes);
    map_release(&contexts->chains);
    VEC_RELEASE(&contexts->callers);
    VEC_RELEASE(&contexts->joined);
    buf_release(&contexts->text);
}

bool model_view_has_routes(const struct model *model, enum view view)
{
    VEC_FOREACH (process, &model->processes) {
        if (process_view_has_routes(process, view))
            return true;
    }
    return false;
}

bool model_check_routes_of_view(struct model *model, enum view view, struct error *error)
{
    if ((model->route_filters || model->route_splits) && model_has_view(model, view) &&
        !model_view_has_routes(model, view))
        return error_set(error, "nothing in the %s view has a route or a trace id",
                         view_names[view]);
    struct left_out left_out = model->left_out[view];
    double whole = (double)left_out.all + (double)model_total(model, view);
    if (100 * (double)left_out.unknown > UNKNOWN_PERCENT_TO_WARN * whole)
        warnings_add(
            &model->warnings,
            "the route of %.0f%% of the %s view is unknown, so these figures may be too low",
            100 * (double)left_out.unknown / whole, view_names[view]);
    return true;
}

bool model_check_routes(struct model *model, const char *path, const struct selection *selection,
                        struct error *error)
{
    model->route_filters = selection_is_by_request(selection);
    model->route_splits = selection->split == SPLIT_ROUTE;
    if ((!model->route_filters && !model->route_splits) || selection->of_events ||
        selection->of_requests)
        return true;
    bool has_contexts = false, selects = !model->route_filters || selection->may_be_empty;
    for (size_t view = 0; view < VIEW_COUNT; view++) {
        has_contexts |= model_view_has_routes(model, (enum view)view);
        selects |= model_total(model, (enum view)view) > 0;
    }
    if (!has_contexts)
        return error_set(error, "%s holds no routes or trace ids; " ROUTES_ADVICE, path);
    if (!selects && selection->trace_id)
        return error_set(error,
                         "%s: --trace-id %s selects nothing; a short request may have no sample",
                         path, selection->trace_id);
    return selects ||
           error_set(error, "%s: --route \"%s\" selects nothing; the requests report lists them",
                     path, selection->route);
}
