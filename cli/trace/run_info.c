#include "cli/trace/run_info.h"

#include <errno.h>
#include <stdio.h>

#include "cli/trace/stream.h"
#include "lib/base/clock.h"
#include "lib/base/program_name.h"
#include "lib/events/selftrace_fields.h"

/* Two runs whose ticks and UTC times agree this well are of one boot of one machine. */
#define SAME_CLOCK_NS 1e9

static void read_text(struct event_text from, char *to, size_t size)
{
    SCOPED(buf) text = {0};
    snprintf(to, size, "%s", event_text_in(&text, from));
}

void run_info_take_header(struct run_info *info, const struct nettrace_header *header)
{
    info->process_id = header->process_id;
    info->format_version = header->format_version;
    info->start_unix_ms = header->start_unix_ms;
    info->start_ticks = header->start_ticks;
}

void run_info_take_chunk_event(struct run_info *info, const struct nettrace_event *event)
{
    struct chunk_fields chunk = decode_chunk(event);
    read_text(chunk.AgentVersion, info->agent_version, sizeof info->agent_version);
    read_text(chunk.RunId, info->run_id, sizeof info->run_id);
    info->agent_format = chunk.FormatVersion;
    info->sequence = chunk.Sequence;
    read_text(chunk.Program, info->program, sizeof info->program);
    info->flags = chunk.Flags;
    info->sample_rate = chunk.SampleRate;

    /* A merged file gives a substitute to the second of two runs with one PID. */
    char text[CHUNK_NAME_SIZE + sizeof "_000001" CHUNK_NAME_SUFFIX];
    struct chunk_name name;
    snprintf(text, sizeof text, "%s_000001" CHUNK_NAME_SUFFIX, info->run_id);
    if (chunk_name_parse(&name, text))
        info->process_id = name.process_id;
}

static bool on_header(void *info, const struct nettrace_header *header, struct error *error)
{
    (void)error;
    run_info_take_header(info, header);
    return true;
}

static bool on_first_event(void *info, const struct nettrace_event *event, struct error *error)
{
    if (event->type->event_id == SELFTRACE_EVENT_CHUNK &&
        strcmp(event->type->provider, SELFTRACE_PROVIDER) == 0)
        run_info_take_chunk_event(info, event);
    return error_set_system(error, ECANCELED, "nothing more is needed");
}

bool run_info_read(struct run_info *info, const struct trace_run *run, struct error *error)
{
    *info = (struct run_info){0};
    struct trace_sink sink = {{.header = on_header, .event = on_first_event}, .context = info};
    enum trace_outcome outcome = trace_stream_run(run, &sink, NULL, error);
    return outcome == TRACE_FAILED ? error->code == ECANCELED : outcome != TRACE_UNREADABLE;
}

bool run_info_is_named(const struct run_info *info, const char *typed)
{
    return program_is_named(info->program, typed) ||
           ((info->flags & SELFTRACE_CHUNK_BY_DOTNET) && program_is_named("dotnet", typed));
}

int64_t run_info_ns_between(const struct run_info *from, const struct run_info *to)
{
    const double limit = 0x1p61;
    double by_utc = ((double)to->start_unix_ms - (double)from->start_unix_ms) * NS_PER_MS;
    by_utc = MAX(-limit, MIN(by_utc, limit));
    int64_t by_ticks = (int64_t)(to->start_ticks - from->start_ticks);
    double apart = (double)by_ticks - by_utc;
    return apart > -SAME_CLOCK_NS && apart < SAME_CLOCK_NS ? by_ticks : (int64_t)by_utc;
}

bool run_info_origin(struct run_info *origin, const struct trace *trace)
{
    bool found = false;
    for (size_t i = 0; trace->runs.count > 1 && i < trace->runs.count; i++) {
        struct run_info info;
        struct error ignored;
        if (run_info_read(&info, &trace->runs.items[i], &ignored) &&
            (!found || run_info_ns_between(origin, &info) < 0)) {
            *origin = info;
            found = true;
        }
    }
    return found;
}
