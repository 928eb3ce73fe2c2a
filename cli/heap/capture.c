#include "cli/heap/capture.h"

#include <errno.h>
#include <pthread.h>
#include <sys/socket.h>

#include "cli/base/command.h"
#include "cli/heap/walk.h"
#include "cli/target/pump.h"
#include "lib/base/bytes.h"
#include "lib/base/clock.h"
#include "lib/heap/walk_request.h"
#include "lib/proc/container.h"

#define UNSEEN_BUFFER_MB 1024 /* for a process that /proc does not show; dotnet-gcdump's size */

struct capture {
    struct runtime *runtime;
    const struct heap_capture_options *options;
    uint32_t buffer_mb;
    bool streams_walk; /* or else it waits whole in the runtime's buffer */
    uint64_t deadline;

    /* The reading thread's, until it is joined. */
    struct heap_walk walk;
    struct pump pump;
    bool timed_out;
};

static bool check_buffer(uint32_t buffer_mb, uint64_t limit, struct error *error)
{
    return (uint64_t)buffer_mb << 20 <= limit ||
           error_set(error,
                     "--buffersize %u is refused: only %s can be spared under the "
                     "process's memory limit",
                     buffer_mb, bytes_text(limit).text);
}

static bool suggest_less(uint64_t limit, struct error *error)
{
    struct error refusal = *error;
    unsigned less = (unsigned)(limit >> 21);
    return less > 0 && error_set(error,
                                 "%s; a heap of large objects needs less, so try "
                                 "--buffersize %u, which is safe but may end incomplete",
                                 refusal.message, less);
}

/* Shares out the memory that is left between the runtime's buffer and this command's graph. */
static bool plan_memory(struct capture *capture, struct error *error)
{
    pid_t pid = capture->runtime->target.pid;
    uint32_t wanted = capture->options->buffer_mb;
    capture->walk.memory_limit = heap_memory_spare();
    capture->buffer_mb = wanted ? wanted : UNSEEN_BUFFER_MB;
    if (pid == 0) {
        command_say("the process is in another PID namespace, so its memory limit is not checked");
        return true;
    }
    SCOPED(container) theirs = {0}, own = {0};
    struct container_reading reading;
    container_init(&theirs, pid, getenv(CONTAINER_STAND_IN_VARIABLE));
    container_init(&own, 0, getenv(CONTAINER_STAND_IN_VARIABLE));
    container_read(&theirs, CONTAINER_PROCESS, &reading);
    uint64_t room = container_memory_room(&theirs), limit = heap_walk_buffer_limit(room);
    bool shared = theirs.memory_limit_bytes == own.memory_limit_bytes;

    if (reading.anonymous_bytes == CONTAINER_UNKNOWN)
        return error_set(error, "process %d has ended", pid);
    if (wanted && !check_buffer(wanted, limit, error))
        return false;
    if (!wanted && !heap_walk_buffer(reading.anonymous_bytes, room, &capture->buffer_mb, error))
        return suggest_less(limit, error) || error_prefix(error, "refused");
    if (shared && !wanted)
        capture->buffer_mb = (uint32_t)MIN(capture->buffer_mb, limit >> 21);
    if (shared)
        capture->walk.memory_limit = limit - ((uint64_t)capture->buffer_mb << 20);
    return true;
}

/* After a failure it goes on reading, so that the sessions can be ended in their proper order. */
static void *read_stream(void *context)
{
    struct capture *capture = context;
    capture->timed_out = !pump_drain(&capture->pump, capture->deadline);
    return NULL;
}

static struct ipc_provider provider_with(uint64_t keywords)
{
    return (struct ipc_provider){HEAP_WALK_PROVIDER, keywords, HEAP_WALK_LEVEL, .arguments = ""};
}

static void end_session(struct capture *capture, struct pump *pump)
{
    struct error gone; /* which the next command finds out */
    if (pump->runtime && pump_stop(pump, &gone))
        pump_drain(pump, capture->deadline);
    pump_release(pump);
}

/* Starts a session that causes the walk, and returns once that is over. */
static bool start_walk(struct capture *capture, const struct ipc_tracing *tracing,
                       struct pump *pump, struct error *error)
{
    uint64_t began = clock_now();
    pump->start_by = capture->deadline;
    if (!pump_start(pump, capture->runtime, tracing, error))
        return false;
    command_say("it runs again, after a pause of at most %.2f s",
                (double)(clock_now() - began) / NS_PER_S + 0.005);
    return true;
}

/* Returns once the walk is over and the session that started it has ended. */
static bool cause_walk(struct capture *capture, struct error *error)
{
    struct ipc_provider provider = provider_with(HEAP_WALK_START_KEYWORDS);
    struct ipc_tracing tracing = {.buffer_mb = 1, .providers = &provider, .provider_count = 1};
    struct pump starter = {0};
    bool ok = start_walk(capture, &tracing, &starter, error);
    end_session(capture, &starter);
    return ok;
}

static bool explain_failure(const struct capture *capture, struct error *error)
{
    if (capture->timed_out || error->code == ETIMEDOUT)
        return error_set(error,
                         "the snapshot is incomplete: it took longer than --timeout %u; the "
                         "process stays paused until its walk is over",
                         capture->options->timeout_s);
    return error_prefix(error, "the snapshot is incomplete");
}

static bool record(struct capture *capture, struct error *error)
{
    struct ipc_provider provider = provider_with(
        HEAP_WALK_LISTEN_KEYWORDS | (capture->streams_walk ? 0 : HEAP_WALK_START_KEYWORDS));
    /* The rundown names the modules. */
    struct ipc_tracing tracing = {.buffer_mb = capture->buffer_mb,
                                  .rundown = true,
                                  .providers = &provider,
                                  .provider_count = 1};
    if (!capture->streams_walk && !start_walk(capture, &tracing, &capture->pump, error))
        return explain_failure(capture, error);
    if (capture->streams_walk && !pump_start(&capture->pump, capture->runtime, &tracing, error))
        return false;
    pthread_t thread;
    int code = pthread_create(&thread, NULL, read_stream, capture);
    if (code != 0)
        return error_set_system(error, code, "cannot start a thread");
    bool ok =
        (!capture->streams_walk || cause_walk(capture, error)) && pump_stop(&capture->pump, error);
    if (!ok)
        shutdown(capture->pump.socket, SHUT_RDWR);
    pthread_join(thread, NULL);
    if (capture->timed_out || !ok)
        return explain_failure(capture, error);
    if (capture->pump.damage.message[0])
        *error = capture->pump.damage;
    return !capture->pump.damage.message[0];
}

static bool finish(struct capture *capture, struct warnings *warnings, struct error *error)
{
    if (capture->options->verbose)
        command_say("read %s of events, with %zu objects, %zu references and %zu roots",
                    bytes_text(capture->pump.bytes).text, capture->walk.graph->nodes.count,
                    (size_t)capture->walk.targets.count, capture->walk.roots.count);
    if (!nettrace_reader_ended(capture->pump.reader))
        return error_set(error, "the snapshot is incomplete: the process has probably ended");
    if (heap_walk_finish(&capture->walk, warnings, error))
        return true;
    struct error cause = *error;
    if (cause.code == ENOENT)
        return error_set(error, "the runtime made no heap walk: it is still starting, or ending");
    if (cause.code == ENOBUFS)
        return error_set(error, "%s; it needs more than --buffersize %u", cause.message,
                         capture->buffer_mb);
    return false;
}

/* This session stays until the end where it may, since stopping it costs a tenth of a second. */
static bool record_with_names(struct capture *capture, struct error *error)
{
    struct ipc_provider provider = provider_with(HEAP_WALK_RESET_KEYWORDS);
    struct ipc_tracing tracing = {.buffer_mb = 1, .providers = &provider, .provider_count = 1};
    struct pump resetter = {0};
    if (!pump_start(&resetter, capture->runtime, &tracing, error))
        return false;
    if (!capture->streams_walk)
        end_session(capture, &resetter);
    bool ok = record(capture, error);
    pump_release(&resetter);
    return ok;
}

static bool choose_method(struct capture *capture, struct error *error)
{
    uint32_t major;
    bool answers = runtime_major(capture->runtime, &major, error);
    capture->streams_walk = major >= HEAP_WALK_FIRST_RUNTIME_TO_STREAM;
    return answers;
}

static void announce(const struct capture *capture)
{
    command_say("pausing %s for a full collection and a walk of its heap, which takes a second "
                "for every few million objects",
                capture->runtime->target.program);
    if (!capture->streams_walk)
        command_say("before .NET 10, the runtime pauses a second time at the end");
    if (capture->options->verbose)
        command_say("the runtime may buffer up to %u MB of events", capture->buffer_mb);
}

bool heap_capture(struct heap_graph *graph, struct runtime *runtime,
                  const struct heap_capture_options *options, struct warnings *warnings,
                  struct error *error)
{
    struct capture capture = {.runtime = runtime,
                              .options = options,
                              .deadline = clock_now() + options->timeout_s * NS_PER_S,
                              .walk.graph = graph};
    capture.pump.reader = nettrace_reader_new(&heap_walk_callbacks, &capture.walk);
    bool ok = choose_method(&capture, error) && plan_memory(&capture, error);
    if (ok)
        announce(&capture);
    ok = ok && record_with_names(&capture, error) && finish(&capture, warnings, error);
    pump_release(&capture.pump);
    heap_walk_release(&capture.walk);
    return ok;
}
