#include "cli/export/export.h"

#include "cli/base/command.h"
#include "cli/trace/output_name.h"

static bool load(struct recording *recording, const struct trace *trace,
                 const struct export_request *request, struct error *error)
{
    struct model_options loading = request->loading;
    loading.with_lines = request->exporter->with_lines;
    enum export_shape shape = request->exporter->shape;
    recording->trace_name = trace->runs.items[0].redacted ? "TRACE" : trace->path;
    if (shape == EXPORT_LABELLED)
        return recording_load_labelled(recording, trace, loading, error);
    if (shape == EXPORT_SUMS ||
        (shape == EXPORT_THREADS && loading.selection.split != SPLIT_THREAD))
        return model_load(&recording->model, trace, &loading, error);
    if (shape != EXPORT_REPORT && loading.selection.split < SPLIT_LABEL)
        loading.selection.split = SPLIT_NONE;
    return recording_load(recording, trace, loading, request->exporter->analyses, error);
}

static enum view choose_view(const struct model *model, const struct export_request *request)
{
    if (request->view_given)
        return request->view;
    if (request->prefers_wall && model_has_view(model, VIEW_WALL))
        return VIEW_WALL;
    return model_default_view(model);
}

bool export_trace(const struct trace *trace, const struct export_request *request, const char *path,
                  struct error *error)
{
    const struct exporter *exporter = request->exporter;
    SCOPED(recording) recording = {0};
    struct model *model = &recording.model;
    bool ok = load(&recording, trace, request, error);
    enum view view = choose_view(model, request);
    ok = ok && (model_check_view(model, view, error) || error_prefix(error, "%s", trace->path));
    if (ok && model_total(model, view) == 0)
        warnings_add(&model->warnings, "%s has no samples, so the %s is empty", trace->path,
                     exporter->shape == EXPORT_REPORT ? "flame graph" : "result");
    if (ok)
        warnings_say(&model->warnings);
    if (ok && trace->runs.items[0].redacted)
        warnings_withhold(&model->warnings);
    ok = ok && exporter->write(&recording, view, path, error);
    const char *destination = strcmp(path, "-") == 0 ? "stdout" : path;
    if (ok && exporter->lacks_unit)
        command_say("wrote the %s view, in %s, to %s", view_names[view], view_output_unit(view),
                    destination);
    else if (ok && exporter->shape == EXPORT_REPORT)
        command_say("wrote the report to %s", destination);
    else if (ok)
        command_say("wrote the %s view to %s", view_names[view], destination);
    return ok;
}

bool export_beside(const char *nettrace_path, const struct exporter *exporter, struct error *error)
{
    struct export_request request = {.exporter = exporter, .prefers_wall = true};
    SCOPED(trace) trace = {0};
    SCOPED(buf) path = {0};
    return trace_open(&trace, nettrace_path, error) &&
           output_name_choose(&path, &trace, true, NULL, exporter->extension, error) &&
           export_trace(&trace, &request, buf_text(&path), error);
}
