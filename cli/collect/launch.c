#include "cli/collect/launch.h"

#include "cli/collect/child.h"
#include "cli/collect/preloadable.h"
#include "cli/collect/progress.h"
#include "cli/collect/results.h"
#include "cli/collect/workspace.h"
#include "cli/command.h"
#include "config/table.h"
#include "lib/base/clock.h"

/* The agent counts the duration from a moment later, and then has a chunk to close. */
#define AGENT_GRACE (300 * NS_PER_MS)
#define TIME_TO_TERMINATE (10 * NS_PER_S)

struct collection {
    const struct launch *launch;
    struct settings *settings;
    struct destination destination;
    struct workspace workspace;
    struct child child;
    bool timed_out;
    enum results_outcome outcome;
};

static bool prepare(struct collection *collection, struct error *error)
{
    struct settings *settings = collection->settings;
    const struct destination *destination = &collection->destination;
    if (!workspace_init(&collection->workspace, destination->folder, error))
        return false;
    char *output =
        strdup(destination->is_folder ? destination->path : collection->workspace.chunks);
    if (!output)
        return error_set(error, "out of memory");
    settings_free_text(settings->output);
    settings->output = output;
    if (!destination->is_folder)
        settings->chunk_size = settings->chunk_duration_ns = settings->max_disk = 0;
    return workspace_export(&collection->workspace, settings, error);
}

static void say_what_may_surprise(const struct collection *collection)
{
    const char *program = collection->launch->words[0];
    const char *obstacle = preloadable_obstacle(program);
    if (!collection->settings->enabled)
        command_say("the settings say enabled = false, so %s is not traced", program);
    else if (obstacle)
        command_say(
            "%s %s, so it cannot load the agent; only programs that it starts can be traced",
            program, obstacle);
    else if (collection->settings->replaces_runtime_sampler)
        command_say("sampling CPU time; for wall time, as in dotnet-trace, use "
                    "--profile dotnet-common,thread-time");
}

static void terminate(struct child *child, const char *program)
{
    command_say("the duration is over; sending SIGTERM to %s", program);
    kill(child->pid, SIGTERM);
    if (child_wait(child, clock_now() + TIME_TO_TERMINATE))
        return;
    command_say("%s is still running; sending SIGKILL", program);
    kill(child->pid, SIGKILL);
    child_wait(child, UINT64_MAX);
}

static void supervise(struct collection *collection)
{
    const struct settings *settings = collection->settings;
    uint64_t start = clock_now(), end = UINT64_MAX;
    if (settings->enabled && settings->duration_ns > 0)
        end = start + settings->delay_ns + settings->duration_ns + AGENT_GRACE;
    struct progress progress;
    progress_init(&progress, settings->output,
                  settings->enabled && collection->launch->shows_progress);
    while (
        !child_wait(&collection->child, progress.wanted ? MIN(end, clock_now() + NS_PER_S) : end)) {
        collection->timed_out = clock_now() >= end;
        if (collection->timed_out)
            break;
        progress_show(&progress, clock_now() - start);
    }
    progress_erase(&progress);
    if (collection->timed_out)
        terminate(&collection->child, collection->launch->words[0]);
}

static void gather(struct collection *collection)
{
    const char *chunks = collection->workspace.chunks, *program = collection->launch->words[0];
    workspace_end_sessions(&collection->workspace);
    collection->outcome =
        collection->destination.is_folder
            ? results_count(&collection->destination)
            : results_write(chunks, &collection->destination, collection->launch->format);
    if (collection->outcome == RESULTS_FAILED)
        command_say(
            "the chunks are kept in %s; `selftrace report` and `selftrace convert` read them",
            chunks);
    else if (collection->outcome == RESULTS_NONE && collection->settings->delay_ns > 0)
        command_say("there is no trace: %s may have ended before the delay did", program);
    else if (collection->outcome == RESULTS_NONE)
        command_say("there is no trace: %s did not load the agent, or ended before its first flush",
                    program);
}

/* Returns 0 where the program has run, and otherwise the exit code. */
static int trace_program(struct collection *collection)
{
    const struct launch *launch = collection->launch;
    struct error error;
    if (!destination_init(&collection->destination, launch->output, &error))
        return command_fail(EXIT_CODE_COLLECT_FAILED, "%s", error.message);
    if (launch->folder_only_flag && !collection->destination.is_folder)
        return command_fail(EXIT_CODE_USAGE, "collect: %s needs a folder of chunks: add -o FOLDER/",
                            launch->folder_only_flag);
    if (launch->format != FORMAT_NETTRACE &&
        (collection->destination.is_folder || collection->destination.is_device))
        return command_fail(EXIT_CODE_USAGE, "collect: --format %s needs -o to name a file",
                            format_names[launch->format]);
    if (!prepare(collection, &error))
        return command_fail(EXIT_CODE_COLLECT_FAILED, "%s", error.message);
    say_what_may_surprise(collection);
    int code = child_start(&collection->child, launch->words, launch->silences_program, &error);
    if (code != 0)
        return command_fail((enum exit_code)code, "%s", error.message);
    supervise(collection);
    if (collection->settings->enabled)
        gather(collection);
    return 0;
}

int launch_run(const struct launch *launch, struct settings *settings)
{
    struct collection collection = {.launch = launch, .settings = settings};
    child_init(&collection.child);
    int code = trace_program(&collection);
    workspace_release(&collection.workspace, collection.outcome == RESULTS_FAILED);
    destination_release(&collection.destination);
    if (code == 0 && !collection.timed_out)
        code = child_pass_on_status(&collection.child);
    return code == 0 && collection.outcome != RESULTS_WRITTEN ? EXIT_CODE_COLLECT_FAILED : code;
}
