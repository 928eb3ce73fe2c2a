#include "cli/export/sample_tap.h"

static bool on_event(void *context, const struct model_event *event, struct error *error)
{
    const struct model_observer *observer = &((struct sample_tap *)context)->analyses->observer;
    return !observer->event || observer->event(observer->context, event, error);
}

static bool on_run_ended(void *context, struct error *error)
{
    const struct model_observer *observer = &((struct sample_tap *)context)->analyses->observer;
    return !observer->run_ended || observer->run_ended(observer->context, error);
}

static bool on_sample(void *context, const struct model_sample *sample, struct error *error)
{
    const struct sample_tap *tap = context;
    const struct model_observer *observer = &tap->analyses->observer;
    return tap->sample(tap->context, sample, error) &&
           (!observer->sample || observer->sample(observer->context, sample, error));
}

bool sample_tap_load(struct sample_tap *tap, struct model *model, const struct trace *trace,
                     struct model_options options, struct error *error)
{
    struct model_observer both = {
        .event = on_event,
        .run_ended = on_run_ended,
        .sample = on_sample,
        .context = tap,
        .all_events = tap->analyses->observer.all_events,
    };
    options.observer = &both;
    return model_load(model, trace, &options, error) && analyses_finish(tap->analyses, error);
}
