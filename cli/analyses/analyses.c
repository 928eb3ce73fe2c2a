#include "cli/analyses/analyses.h"

#include "cli/analyses/requested.h"
#include "lib/events/runtime_events.h"
#include "lib/events/selftrace_events.h"

#define ROW_ANALYSER(name, type, member, release) &member##_analyser,
#define ROW_RELEASE(name, type, member, release) release(&process->member);

const struct analyser *const analysers[ANALYSIS_COUNT] = {ANALYSES(ROW_ANALYSER)};

/* Where a kind of event goes, worked out once. */
struct route {
    bool known;
    bool chosen;
    bool shows_a_session; /* only the runtime itself writes it */
    VEC(take_event_fn *) takers;
};

static bool takes(const struct event_taker *taker, const struct event_kind *kind)
{
    return taker->take && (!taker->provider || strcmp(kind->provider, taker->provider) == 0) &&
           (!taker->name || strcmp(kind->name, taker->name) == 0) &&
           (!taker->wants || taker->wants(kind));
}

static struct route make_route(const struct analyses *analyses, const struct event_kind *kind)
{
    struct route route = {
        .known = true,
        .chosen = analyses->chosen_text && analyses->is_chosen(kind, analyses->chosen_text),
    };
    bool is_singled_out = false;
    for (size_t i = 0; i < ANALYSIS_COUNT; i++) {
        for (size_t j = 0; j < MOST_EVENT_TAKERS; j++) {
            const struct event_taker *taker = &analysers[i]->events[j];
            if (!takes(taker, kind))
                continue;
            is_singled_out |= taker->provider || taker->wants;
            if (analyses->wanted & 1U << i)
                VEC_PUSH(&route.takers, taker->take);
        }
    }
    route.shows_a_session = kind->role == ROLE_PROCESS_INFO ||
                            (is_singled_out && strcmp(kind->provider, SELFTRACE_PROVIDER) != 0);
    return route;
}

static const struct route *route_of(struct analyses *analyses, const struct event_kind *kind)
{
    while (analyses->routes.count <= kind->index)
        VEC_PUSH(&analyses->routes, (struct route){0});
    struct route *route = &analyses->routes.items[kind->index];
    if (!route->known)
        *route = make_route(analyses, kind);
    return route;
}

static struct process_analysis *process_at(struct analyses *analyses, size_t index)
{
    while (analyses->processes.count <= index)
        VEC_PUSH(&analyses->processes, (struct process_analysis){.model = analyses->model,
                                                                 .wanted = analyses->wanted,
                                                                 .selection = analyses->selection});
    return &analyses->processes.items[index];
}

static void on_event(void *context, const struct model_event *event)
{
    struct analyses *analyses = context;
    const struct route *route = route_of(analyses, event->kind);
    struct process_analysis *process = process_at(analyses, event->process_index);
    process->connected |= route->shows_a_session;
    if (route->chosen)
        moment_keep_earliest(&process->startup.chosen, event->time_ns);
    if (event->kind->role == ROLE_CHUNK ||
        event_is_of(event->raw->type, SELFTRACE_PROVIDER, SELFTRACE_EVENT_PROVIDER))
        requested_add(&process->requested, event);
    VEC_FOREACH (take, &route->takers)
        (*take)(process, event);
}

static void on_sample(void *context, const struct model_sample *sample)
{
    struct analyses *analyses = context;
    struct process_analysis *process = process_at(analyses, sample->process_index);
    for (unsigned left = analyses->by_view[sample->view]; left != 0; left &= left - 1) {
        buf_clear(&process->name);
        buf_clear(&process->detail);
        analysers[__builtin_ctz(left)]->take_sample(process, sample);
    }
}

static void on_history(void *context, const struct model_sample *sample)
{
    struct analyses *analyses = context;
    for (unsigned left = analyses->by_view[sample->view]; left != 0; left &= left - 1) {
        const struct analyser *analyser = analysers[__builtin_ctz(left)];
        if (analyser->take_history)
            analyser->take_history(process_at(analyses, sample->process_index), sample);
    }
}

struct window analysis_window(const struct model *model, const struct process *process)
{
    int64_t end;
    if (__builtin_add_overflow(process->start_ns, process->duration_ns, &end))
        end = INT64_MAX;
    return (struct window){MAX(process->start_ns, (int64_t)MIN(model->from_ns, INT64_MAX)),
                           MIN(end, (int64_t)MIN(model->to_ns, INT64_MAX))};
}

/* Whether the selection has dropped its samples for want of a label or a route. */
static bool is_dropped(const struct analyser *analyser, const struct process_analysis *analysis)
{
    const struct model *model = analysis->model;
    if (!analyser->is_unlabelled || !(model->label_filters || model->route_filters))
        return false;
    return model->label_filters || (analyser->views & VIEW_BIT(VIEW_WALL)) ||
           !(analyser->views & analysis->process->views_with_contexts);
}

static void finish_process(struct process_analysis *analysis, const struct process *process)
{
    analysis->process = process;
    analysis->window = analysis_window(analysis->model, process);
    analysis->recorded |= analysis->connected ? analysis->requested : 0;
    for (size_t i = 0; i < ANALYSIS_COUNT; i++) {
        if (analysers[i]->finish && analysers[i]->finish(analysis))
            analysis->recorded |= 1U << i;
        if (is_dropped(analysers[i], analysis))
            analysis->recorded &= ~(1U << i);
    }
}

static void on_loaded(void *context)
{
    struct analyses *analyses = context;
    for (size_t i = 0; i < analyses->model->processes.count; i++)
        finish_process(process_at(analyses, i), &analyses->model->processes.items[i]);
}

void analyses_init(struct analyses *analyses, const struct model *model, unsigned wanted)
{
    *analyses = (struct analyses){.model = model,
                                  .wanted = wanted,
                                  .observer = {.event = on_event,
                                               .sample = on_sample,
                                               .history = on_history,
                                               .loaded = on_loaded,
                                               .context = analyses,
                                               .all_events = true}};
    for (size_t i = ANALYSIS_COUNT; i-- > 0;) {
        if (!(analyses->wanted & 1U << i))
            continue;
        analyses->wanted |= analysers[i]->needs;
        for (size_t view = 0; view < VIEW_COUNT; view++)
            analyses->by_view[view] |= analysers[i]->views & VIEW_BIT(view) ? 1U << i : 0;
    }
}

bool analyses_recorded(const struct analyses *analyses, enum analysis analysis)
{
    VEC_FOREACH (process, &analyses->processes) {
        if (process->recorded & analysis)
            return true;
    }
    return false;
}

void analyses_release(struct analyses *analyses)
{
    VEC_FOREACH (process, &analyses->processes) {
        ANALYSES(ROW_RELEASE)
        series_set_release(&process->series);
        event_values_release(&process->values);
        buf_release(&process->name);
        buf_release(&process->detail);
    }
    VEC_RELEASE(&analyses->processes);
    VEC_FOREACH (route, &analyses->routes)
        VEC_RELEASE(&route->takers);
    VEC_RELEASE(&analyses->routes);
}
