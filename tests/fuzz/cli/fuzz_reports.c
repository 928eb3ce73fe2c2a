/* A file goes through every analysis into each of their reports, and into the findings. */
#include <unistd.h>

#include "cli/report/summary.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/input_file.h"

static void run_reports(const struct analyses *analyses, bool json, size_t width)
{
    struct buf out = {0};
    struct sheet sheet = sheet_open(&out, json, width);
    sheet.rows = 3;
    for (const struct report *const *report = reports; *report; report++) {
        if ((*report)->fill)
            report_put_analysis(&sheet, *report, analyses);
    }
    summary_put(&sheet, analyses->model, analyses,
                &(struct report_options){.same_selection = (const char *[]){"it's\x1b", NULL}});
    sheet_close(&sheet);
    if (out.failed)
        abort();
    for (size_t i = 0; i < out.size; i++) {
        if (out.data[i] < ' ' && out.data[i] != '\n')
            abort();
    }
    buf_release(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input_file input = input_file_of(data, size);
    const struct trace_file file = {.path = input.path, .is_regular = true};
    struct trace_run run = {.files = &file, .file_count = 1};
    struct trace trace = {.path = input.path, .runs = {&run, 1, 1}};
    struct model model = {0};
    struct analyses analyses;
    struct error error;
    analyses_init(&analyses, &model, ANALYSIS_ALL);
    if (model_load(&model, &trace, &(struct model_options){.observer = &analyses.observer},
                   &error)) {
        run_reports(&analyses, false, size % 2 * 80);
        run_reports(&analyses, true, 0);
    }
    analyses_release(&analyses);
    model_release(&model);
    close(input.fd);
    return 0;
}
