#include "cli/heap/heap_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/heap/gcdump.h"
#include "cli/heap/walk.h"
#include "cli/trace/stream.h"
#include "lib/base/file.h"

/* A trace that was made for its heap walk has it among its first events. */
#define EVENTS_BEFORE_A_WALK 50000

/* A trigger's `heap` is a folder of chunks or a .gcdump, and one name serves for both. */
static char *with_extension(const char *path)
{
    char *longer = text_format("%s.gcdump", path);
    if (access(path, F_OK) == 0 || access(longer, F_OK) != 0)
        longer[strlen(path)] = '\0';
    return longer;
}

bool heap_file_is_gcdump(const char *path)
{
    SCOPED_MEMORY char *file = with_extension(path);
    uint8_t start[32];
    size_t size = file_read_start(file, start, sizeof start);
    return size > 0 && gcdump_has_signature(start, size);
}

struct peek {
    size_t events;
    bool found;
};

static bool peek_at(void *context, const struct nettrace_event *event, struct error *error)
{
    struct peek *peek = context;
    peek->found = heap_walk_has_event(event);
    return (!peek->found && ++peek->events < EVENTS_BEFORE_A_WALK) ||
           error_set_system(error, ECANCELED, "seen enough");
}

bool heap_file_starts_with_walk(const char *path)
{
    SCOPED(trace) trace = {0};
    struct error error;
    struct peek peek = {0};
    if (trace_open(&trace, path, &error) && trace.runs.count == 1 &&
        trace.files.items[0].is_regular)
        trace_stream_run(&trace.runs.items[0],
                         &(struct trace_sink){.callbacks.event = peek_at, .context = &peek}, NULL,
                         &error);
    return peek.found;
}

static bool load_gcdump(struct heap_graph *graph, const char *path, struct warnings *warnings,
                        struct error *error)
{
    struct stat status;
    SCOPED(buf) bytes = {0};
    if (stat(path, &status) == 0 && !heap_memory_check((uint64_t)status.st_size, path, error))
        return false;
    return file_read(path, GCDUMP_MAX_BYTES, &bytes, error) &&
           (gcdump_read(graph, bytes.data, bytes.size, warnings, error) ||
            error_prefix(error, "%s", path));
}

/* Damage matters only if it touches the walk, which heap_walk_finish sees for itself. */
static bool load_run(struct heap_graph *graph, const struct trace *trace, size_t run,
                     struct warnings *warnings, struct error *error)
{
    SCOPED(heap_walk) walk = {.graph = graph, .memory_limit = heap_memory_spare()};
    struct trace_sink sink = {.callbacks = heap_walk_callbacks, .context = &walk};
    enum trace_outcome outcome = trace_stream_run(&trace->runs.items[run], &sink, warnings, error);
    return (outcome == TRACE_WHOLE || outcome == TRACE_PARTIAL) &&
           (heap_walk_finish(&walk, warnings, error) || error_prefix(error, "%s", trace->path));
}

/* Of a folder's runs, the newest that has a walk. */
static bool load_trace(struct heap_graph *graph, const struct trace *trace,
                       struct warnings *warnings, struct error *error)
{
    error_set(error, "%s holds no chunks (*" CHUNK_NAME_SUFFIX ")", trace->path);
    for (size_t run = trace->runs.count; run-- > 0;) {
        if (load_run(graph, trace, run, warnings, error))
            return true;
        if (error->code != ENOENT)
            break;
        heap_graph_release(graph);
    }
    return false;
}

bool heap_file_load(struct heap_graph *graph, const char *path, struct warnings *warnings,
                    struct error *error)
{
    SCOPED_MEMORY char *file = with_extension(path);
    const char *dot = strrchr(file, '.');
    if (heap_file_is_gcdump(path) || (dot && strcmp(dot, ".gcdump") == 0))
        return load_gcdump(graph, file, warnings, error);
    SCOPED(trace) trace = {0};
    return trace_open(&trace, path, error) && load_trace(graph, &trace, warnings, error);
}
