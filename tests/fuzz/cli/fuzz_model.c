/* A file, plain or packed, goes through the model into every report and exporter. */
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/export/folded.h"
#include "cli/export/nettrace.h"
#include "cli/export/nettrace_merge.h"
#include "cli/report/event_list.h"
#include "cli/report/wall.h"
#include "cli/trace/stream.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/input_file.h"

/* JSON must parse, and text must hold no control character but the ends of lines. */
static void check_output(const char *text, size_t size, bool json)
{
    for (size_t i = 0; i < size; i++) {
        if ((uint8_t)text[i] < ' ' && text[i] != '\n')
            abort();
    }
    json_t *value = json ? json_loadb(text, size, 0, NULL) : json_stringn(text, size);
    if (!value)
        abort();
    json_decref(value);
}

static void run_reports(const struct trace *trace, struct report_options *options)
{
    struct model model = {0};
    struct error error;
    if (model_load(&model, trace, &(struct model_options){0}, &error)) {
        options->view = model_default_view(&model);
        report_fn *const reports[] = {report_summary, report_top, report_events};
        for (size_t i = 0; i < COUNT_OF(reports); i++) {
            struct buf out = {0};
            reports[i](&model, options, &out);
            check_output((const char *)out.data, out.size, options->json);
            buf_release(&out);
        }
        if (!model_check_view(&model, options->view, &error) ||
            !export_folded(&model, options->view, "/dev/null", &error))
            abort();
    }
    model_release(&model);
}

static void run_list(const struct trace *trace, const struct report_options *options)
{
    struct model model = {0};
    struct error error;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    bool ok = event_list_write(&model, trace, &(struct model_options){.with_signatures = true},
                               options, out, &error);
    fclose(out);
    if (ok)
        check_output(text, size, options->json);
    free(text);
    model_release(&model);
}

static void run_wall(const struct trace *trace, const struct report_options *options, size_t size)
{
    struct report_request request = {.trace = trace, .options = *options};
    request.loading.selection = (struct selection){
        .from_ns = size % 5 * 1000, .thread = size % 7 == 0 ? "*" : NULL, .split = size % 3};
    struct model model = {0};
    struct buf out = {0};
    struct error error;
    if (wall_write(&request, &model, &out, &error))
        check_output((const char *)out.data, out.size, options->json);
    buf_release(&out);
    model_release(&model);
}

static bool count_event(void *count, const struct nettrace_event *event, struct error *error)
{
    (void)event;
    (void)error;
    ++*(uint64_t *)count;
    return true;
}

/* Two copies of a run must merge into a whole file with twice its events. */
static void run_merge(const struct trace_run *run)
{
    struct input_file copy = input_file_of("", 0);
    struct output_file file = {.stream = fdopen(copy.fd, "w"), .path = copy.path};
    const struct trace_run merged = {.files = &(struct trace_file){.path = copy.path},
                                     .file_count = 1};
    uint64_t before = 0;
    uint64_t after = 0;
    struct error error;
    if (nettrace_merge((struct trace_run[]){*run, *run}, 2, NULL, &file, NULL, &error)) {
        fflush(file.stream);
        trace_stream_run(run, &(struct trace_sink){{.event = count_event}, .context = &before},
                         NULL, &error);
        struct trace_sink sink = {{.event = count_event}, .context = &after};
        if (trace_stream_run(&merged, &sink, NULL, &error) != TRACE_WHOLE || after != 2 * before)
            abort();
    }
    fclose(file.stream);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input_file input = input_file_of(data, size);
    /* As a run of two chunks, so that they are joined as well. */
    const struct trace_file files[] = {
        {.path = input.path, .name.sequence = 1, .is_regular = true},
        {.path = input.path, .name.sequence = 2, .is_regular = true}};
    struct trace_run run = {.files = files, .file_count = 1 + (size % 4 == 0)};
    struct trace trace = {.path = input.path, .runs = {&run, 1, 1}};
    struct report_options options = {
        .json = size % 3 == 0, .function_count = 10, .width = size % 2 * 70};
    run_reports(&trace, &options);
    run_list(&trace, &options);
    run_wall(&trace, &options, size);
    run_merge(&run);
    struct error error;
    export_nettrace(&run, "/dev/null", NULL, &error);
    close(input.fd);
    return 0;
}
