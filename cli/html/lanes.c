#include "cli/html/lanes.h"

#include <math.h>

#include "cli/html/slices.h"
#include "cli/report/incident.h"

/* Of a process, the last ones. */
#define MOST_MARKS 1000

static const char *const unit_names[] = {
    [SERIES_NUMBER] = "count",
    [SERIES_BYTES] = "bytes",
    [SERIES_PERCENT] = "percent",
    [SERIES_CORES] = "cores",
    [SERIES_MICROSECONDS] = "microseconds",
    [SERIES_PER_SECOND] = "per_second",
};

static size_t slice_of(const struct slices *slices, int64_t time_ns)
{
    uint64_t ns = time_since_start(time_ns);
    return MIN((ns - MIN(ns, slices->start_ns)) / slices->length_ns, slices->count - 1);
}

/* Points that end in the slice where they begin are joined, so a long trace makes no large page. */
static void write_points(struct json_file *out, const struct slices *slices,
                         const struct series *series)
{
    double mean = 0;
    size_t joined = 0;
    size_t from = 0;
    json_file_begin(out, "points", '[');
    VEC_FOREACH (point, &series->points) {
        from = joined++ == 0 ? slice_of(slices, point->from_ns) : from;
        mean += point->value / (double)joined - mean / (double)joined;
        size_t to = slice_of(slices, point->to_ns);
        bool is_last = point + 1 == series->points.items + series->points.count;
        if (!is_last && to <= from && slice_of(slices, point[1].from_ns) == from)
            continue;
        json_file_begin(out, NULL, '[');
        json_file_number(out, NULL, from);
        json_file_number(out, NULL, MAX(to + is_last, from + 1));
        json_file_real(out, NULL, isfinite(mean) ? mean : point->value);
        json_file_end(out, ']');
        mean = 0;
        joined = 0;
    }
    json_file_end(out, ']');
}

void lanes_write_series(struct page *page, const struct recording *recording)
{
    struct json_file *out = &page->out;
    struct slices slices = slices_of(&recording->model);
    size_t written = 0;
    json_file_begin(out, "series", '[');
    VEC_FOREACH (process, &recording->analyses.processes) {
        VEC_FOREACH (series, &process->series.all) {
            if (written++ >= SERIES_LIMIT)
                break;
            json_file_begin(out, NULL, '{');
            buf_put_text(&page->text, series_name(&process->series, series));
            if (recording->analyses.processes.count > 1)
                buf_printf(&page->text, " (%u)", process->process->info.process_id);
            page_write_text(page, "name");
            json_file_text(out, "unit", unit_names[series->unit]);
            json_file_real(out, "limit", series->limit);
            json_file_bool(out, "is_notable", series->is_notable);
            write_points(out, &slices, series);
            json_file_end(out, '}');
        }
    }
    json_file_end(out, ']');
}

/* Takes its text from `page->text`. */
static void write_moment(struct page *page, int64_t time_ns, const char *kind)
{
    json_file_begin(&page->out, NULL, '[');
    json_file_microseconds(&page->out, NULL, time_since_start(time_ns));
    json_file_text(&page->out, NULL, kind);
    page_write_text(page, NULL);
    json_file_end(&page->out, ']');
}

void lanes_write_moments(struct page *page, const struct model *model)
{
    json_file_begin(&page->out, "moments", '[');
    VEC_FOREACH (process, &model->processes) {
        const struct moments *moments = &process->moments;
        VEC_FOREACH (trigger, &moments->triggers) {
            incident_put_trigger(&page->text, trigger);
            write_moment(page, trigger->time_ns, "trigger");
        }
        size_t count = moments->marks.count;
        for (size_t i = count - MIN(count, MOST_MARKS); i < count; i++) {
            buf_put_text(&page->text, moments->marks.items[i].text);
            write_moment(page, moments->marks.items[i].time_ns, "mark");
        }
    }
    json_file_end(&page->out, ']');
}
