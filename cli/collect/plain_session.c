#include "cli/collect/plain_session.h"

#include "cli/base/command.h"
#include "config/providers.h"
#include "lib/base/clock.h"
#include "lib/events/request_events.h"
#include "lib/events/secret_texts.h"
#include "lib/proc/container.h"

enum {
    INFORMATIONAL = 4,
    SMALLEST_BUFFER_MB = 3, /* the runtime takes a few more beside its buffer */
    DEFAULT_BUFFER_MB = 32,
    RUNDOWN_BUFFER_MB = 256 /* dotnet-trace's size */
};

/* A third of what the process has left. */
static uint64_t spare_mb(pid_t pid)
{
    SCOPED(container) container = {0};
    container_init(&container, pid, getenv(CONTAINER_STAND_IN_VARIABLE));
    uint64_t room = container_memory_room(&container);
    return room / 3 >> 20;
}

/*
 * A rundown must fit into the buffer whole, of which the runtime takes only what it fills. So the
 * default follows the room that the process has; a size that the user chose stands. 0: no room.
 */
static uint32_t buffer_mb(const struct settings *settings, pid_t pid, struct plain_options options)
{
    uint64_t mb = MAX(settings->max_memory >> 21, 1);
    if (options.buffer_chosen || mb != DEFAULT_BUFFER_MB || pid == 0)
        return (uint32_t)mb;
    uint64_t spare = spare_mb(pid);
    return spare < SMALLEST_BUFFER_MB
               ? 0
               : (uint32_t)MIN(spare, options.rundown ? RUNDOWN_BUFFER_MB : mb);
}

static void say_shortfall(const struct settings *settings, bool rundown)
{
    command_say("tracing it by EventPipe alone: stacks have no native frames%s%s; %s",
                settings->cpu_sampling
                    ? "; the samples are the runtime's, of wall time and not of CPU time"
                    : "",
                settings->perf_events.count > 0 ? "; there are no perf events" : "",
                rundown ? "methods are named only if the trace ends in good order"
                        : "with --rundown false, earlier methods have no names");
}

bool plain_session_start(struct plain_session *session, struct runtime *runtime,
                         const struct settings *settings, struct plain_options options,
                         struct error *error)
{
    *session = (struct plain_session){
        .pump.reader = nettrace_reader_new(&(struct nettrace_callbacks){0}, NULL)};
    nettrace_reader_mask_secrets(session->pump.reader);
    chunk_name_init(&session->name, runtime->target.program, clock_read(CLOCK_REALTIME) / NS_PER_MS,
                    (uint32_t)runtime->target.inner_pid, (uint32_t)clock_now());
    uint32_t mb = buffer_mb(settings, runtime->target.pid, options);
    if (mb == 0)
        return error_set(error,
                         "the process is so close to its memory limit that a trace could get "
                         "it killed; raise the limit, or take the risk with --buffersize 1");
    SCOPED_VEC(struct ipc_provider) providers = {0};
    VEC_FOREACH (provider, &settings->runtime_providers)
        VEC_PUSH(&providers, (struct ipc_provider){provider->name, provider->keywords,
                                                   provider->level, provider->arguments, NULL});
    if (providers_budget_requests(settings))
        VEC_PUSH(&providers, (struct ipc_provider){
                                 DIAGNOSTIC_SOURCE_PROVIDER, REQUEST_KEYWORDS, REQUEST_LEVEL,
                                 REQUEST_ARGUMENTS(REQUEST_FILTER REQUEST_FILTER_OF_EF), NULL});
    if (settings->cpu_sampling)
        VEC_PUSH(&providers,
                 (struct ipc_provider){SAMPLE_PROFILER_PROVIDER, 0, INFORMATIONAL, "", NULL});
    struct ipc_tracing tracing = {.buffer_mb = mb,
                                  .rundown = options.rundown,
                                  .providers = providers.items,
                                  .provider_count = providers.count};
    bool started =
        providers.count > 0
            ? pump_start(&session->pump, runtime, &tracing, error)
            : error_set(error, "nothing that was asked for can be had without the agent");
    if (started)
        say_shortfall(settings, options.rundown);
    return started;
}

bool plain_session_read(struct plain_session *session, struct chunk_writer *chunks,
                        struct error *error)
{
    struct pump *pump = &session->pump;
    bool ok = pump_read(pump, error) || error_prefix(error, "the runtime's stream is damaged");
    struct cursor whole = nettrace_reader_whole_bytes(pump->reader);
    session->name.open = !pump->ended;
    return ((whole.left == 0 && !pump->ended) ||
            chunk_writer_append(chunks, &session->name, whole.at, whole.left, error)) &&
           ok;
}
