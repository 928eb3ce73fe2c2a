/* A file, plain or packed, goes through the model into every report and exporter. */
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/export/nettrace.h"
#include "cli/export/nettrace_merge.h"
#include "cli/formats/formats.h"
#include "cli/report/report.h"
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

static void run_report(const char *name, struct report_request request, size_t size)
{
    for (const struct report *const *report = reports; *report; report++)
        request.report = strcmp((*report)->name, name) == 0 ? *report : request.report;
    char *text = NULL;
    size_t text_size = 0;
    request.stream = open_memstream(&text, &text_size);
    bool json = size % 3 == 0;
    struct buf out = {0};
    struct sheet sheet = sheet_open(&out, json, size % 2 * 70);
    sheet.rows = 10;
    struct error error;
    bool ok = report_write(&sheet, &request, &error);
    sheet_close(&sheet);
    fputs(buf_text(&out), request.stream);
    fclose(request.stream);
    if (ok)
        check_output(text, text_size, json);
    if (ok && strcmp(name, "topN") == 0 &&
        !folded_exporter.write(&(struct recording){.model = request.model}, request.options.view,
                               "/dev/null", &error))
        abort();
    free(text);
    buf_release(&out);
    report_request_release(&request);
}

static void run_reports(const struct trace *trace, size_t size)
{
    const struct report_request plain = {.trace = trace};
    run_report("summary", plain, size);
    run_report("topN", plain, size);
    run_report("topN", (struct report_request){.trace = trace, .loading.selection.lines = true},
               size);
    run_report("lines", (struct report_request){.trace = trace, .options.method = "count_for"},
               size);
    run_report("events", plain, size);
    run_report("events",
               (struct report_request){
                   .trace = trace, .loading.with_signatures = true, .options.list = true},
               size);
    const struct selection selection = {
        .from_ns = size % 5 * 1000, .thread = size % 7 == 0 ? "*" : NULL, .split = size % 3};
    run_report("wall", (struct report_request){.trace = trace, .loading.selection = selection},
               size);
    run_report("requests",
               (struct report_request){.trace = trace,
                                       .loading.selection = {.route = "*", .split = SPLIT_ROUTE}},
               size);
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
    run_reports(&trace, size);
    run_merge(&run);
    struct error error;
    export_nettrace(&run, "/dev/null", NULL, &error);
    close(input.fd);
    return 0;
}
