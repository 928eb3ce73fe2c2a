#include "cli/export/sample_labels.h"

#include "lib/base/ascii.h"

/* With every byte escaped, it is still within the 2048 that Pyroscope takes. */
#define LONGEST_ROUTE 300

static bool is_admitted(struct sample_labeller *labeller, const char *route)
{
    if (labeller->most_routes == 0)
        return true;
    if (labeller->routes.count < labeller->most_routes)
        map_add(&labeller->routes, route, strlen(route), NULL);
    return map_find(&labeller->routes, route, strlen(route)) != NULL;
}

const char *sample_labels(struct sample_labeller *labeller, const struct model_sample *sample,
                          struct buf *out)
{
    const struct sample_context *context = &sample->context;
    bool wants_route = context->route && !labeller->without_route;
    /* Pyroscope links spans only to time. */
    bool wants_span = context->span_id && !labeller->without_span &&
                      (sample->view == VIEW_CPU || sample->view == VIEW_WALL);
    size_t count = 0;
    buf_clear(out);
    for (const char *line = context->labels; *line; count++) {
        size_t size = strcspn(line, "\n");
        wants_route &= !has_prefix(line, ROUTE_LABEL "=");
        wants_span &= !has_prefix(line, SPAN_LABEL "=");
        buf_printf(out, "%.*s\n", (int)size, line);
        line += size + (line[size] != '\0');
    }
    if (wants_route && (labeller->most_labels == 0 || count < labeller->most_labels)) {
        const char *route = is_admitted(labeller, context->route) ? context->route : "(others)";
        buf_printf(out, ROUTE_LABEL "=%.*s\n", (int)MIN(strcspn(route, "\n"), LONGEST_ROUTE),
                   route);
    }
    if (wants_span)
        buf_printf(out, SPAN_LABEL "=%s\n", context->span_id);
    return buf_text(out);
}

void sample_labeller_release(struct sample_labeller *labeller)
{
    map_release(&labeller->routes);
}
