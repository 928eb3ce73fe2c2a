#include "cli/report/report.h"

bool report_load(struct report_request *request, struct model *model,
                 const struct model_observer *observer, struct error *error)
{
    struct model_options loading = request->loading;
    loading.observer = observer;
    if (!model_load(model, request->trace, &loading, error))
        return false;
    if (!request->view_given)
        request->options.view = model_default_view(model);
    return model_check_view(model, request->options.view, error) ||
           error_prefix(error, "%s", request->trace->path);
}
