#include "cli/collect/attach.h"

#include <errno.h>

#include "cli/collect/flags.h"
#include "cli/collect/progress.h"
#include "cli/collect/source.h"
#include "cli/target/agents.h"
#include "lib/base/clock.h"

#define SEARCH_INTERVAL_NS NS_PER_S
/* A large rundown starts with a long silence. */
#define LONGEST_SILENCE_NS (20 * NS_PER_S)

enum {
    PORT = INTERRUPTION_FDS,
    FIRST_SOURCE
};

/* What has become of a process, where all are traced. */
enum acquaintance {
    UNMET,
    NOT_READY, /* its runtime or its agent had not started yet */
    MUTE,      /* it was left out for want of a socket, which may still come */
    SETTLED
};

struct tracing {
    const struct attach *attach;
    struct settings *settings;
    struct interruption interruption;
    struct source_request request;
    struct progress progress;
    VEC(struct source *) sources;
    VEC(struct pollfd) fds;
    bool takes_all;
    bool awaits_more;         /* processes */
    struct map met;           /* by PID, for as long as the process is there */
    struct map met_in_folder; /* by the name of the socket */
    struct agent_query query; /* for its folder */
    size_t started;
    uint64_t start, end;
};

static struct source *add_source(struct tracing *tracing)
{
    struct source *source = malloc(sizeof *source);
    VEC_PUSH(&tracing->sources, source);
    return source;
}

static void drop_last_source(struct tracing *tracing)
{
    struct source *source = tracing->sources.items[--tracing->sources.count];
    source_release(source);
    free(source);
}

/* Processes may come and go for days, and poll takes no more entries than there may be files. */
static void drop_ended_sources(struct tracing *tracing)
{
    struct source **sources = tracing->sources.items;
    for (size_t i = tracing->sources.count; i-- > 0;) {
        struct source *source = sources[i];
        if (source_socket(source) >= 0)
            continue;
        sources[i] = sources[tracing->sources.count - 1];
        sources[tracing->sources.count - 1] = source;
        drop_last_source(tracing);
    }
}

static bool start_source(struct tracing *tracing, struct source *source, struct error *error)
{
    const struct target *target = &source->runtime.target;
    progress_erase(&tracing->progress);
    if (!source_start(source, &tracing->request, error))
        return false;
    tracing->started++;
    if (target->pid)
        command_say("tracing %s (process %d)", target->program, target->pid);
    else
        command_say("tracing %s", target->program);
    return true;
}

static enum acquaintance meet(struct tracing *tracing, const struct target *target,
                              enum acquaintance before)
{
    struct error error;
    bool is_mute = !target->preloaded && !target->socket[0];
    if (is_mute && before != NOT_READY)
        return before == UNMET ? NOT_READY : MUTE;
    if (!target->stopped) {
        struct source *source = add_source(tracing);
        source_init(source, target);
        if (start_source(tracing, source, &error))
            return SETTLED;
        drop_last_source(tracing);
        if (error.code == EINPROGRESS || (error.code == ENOENT && before == UNMET))
            return NOT_READY;
    } else {
        error_set(&error, "it is stopped");
    }
    command_say("%s (process %d) is left out: %s", target->program, target->pid, error.message);
    return is_mute ? MUTE : SETTLED;
}

static void meet_in_folder(struct tracing *tracing, const struct found_agent *agent)
{
    struct control_client client;
    struct error error;
    if (agent_connect(&client, buf_text(&tracing->query.folder), agent, &error)) {
        struct source *source = add_source(tracing);
        source_init_connected(source, &client);
        if (start_source(tracing, source, &error))
            return;
        drop_last_source(tracing);
    }
    control_release(&client);
    command_say("%s is left out: %s", agent->hello.program, error.message);
}

/* For those in other PID namespaces, or for all there where --folder was given. */
static void search_folder(struct tracing *tracing, bool wants_all)
{
    SCOPED_MEMORY agent_list agents = {0};
    if (tracing->query.folder.size > 0)
        agents_find(NULL, buf_text(&tracing->query.folder), &agents);
    VEC_FOREACH (agent, &agents) {
        bool added = false;
        if (agent->answered && (wants_all || agent->pid == 0))
            map_add(&tracing->met_in_folder, agent->socket, strlen(agent->socket), &added);
        if (added)
            meet_in_folder(tracing, agent);
    }
}

static void search_processes(struct tracing *tracing)
{
    SCOPED_MEMORY target_list targets = {0};
    struct map met = {0};
    struct error error;
    if (!targets_find(&targets, &error))
        command_say("%s", error.message);
    VEC_FOREACH (target, &targets) {
        const struct map_entry *known = map_find_u64(&tracing->met, (uint64_t)target->pid);
        struct map_entry *entry = map_add_u64(&met, (uint64_t)target->pid, NULL);
        enum acquaintance before = known ? (enum acquaintance)known->value : UNMET;
        bool has_time = clock_now() < tracing->end && !tracing->interruption.first;
        entry->value = before != SETTLED && has_time ? meet(tracing, target, before) : before;
    }
    map_release(&tracing->met);
    tracing->met = met;
}

static void search(struct tracing *tracing)
{
    bool in_folder_only = tracing->attach->arguments->options[QUERY_OPTION_FOLDER].given;
    drop_ended_sources(tracing);
    if (!in_folder_only)
        search_processes(tracing);
    search_folder(tracing, in_folder_only);
}

/* False where there is nothing left to wait for. */
static bool pump(struct tracing *tracing, uint64_t deadline)
{
    size_t count = tracing->sources.count;
    struct source **sources = tracing->sources.items;
    (void)VEC_RESERVE(&tracing->fds, FIRST_SOURCE + count);
    struct pollfd *fds = tracing->fds.items;
    fds[PORT] = (struct pollfd){.fd = count ? source_port(sources[0]) : -1, .events = POLLIN};
    bool open = false;
    for (size_t i = 0; i < count; i++) {
        fds[FIRST_SOURCE + i] = (struct pollfd){.fd = source_socket(sources[i]), .events = POLLIN};
        open |= source_socket(sources[i]) >= 0;
    }
    if (!open && !tracing->awaits_more)
        return false;
    interruption_poll(&tracing->interruption, fds, FIRST_SOURCE + count, deadline);
    if (count > 0 && fds[PORT].revents)
        runtime_tend_port(&sources[0]->runtime);
    for (size_t i = 0; i < count; i++)
        if (fds[FIRST_SOURCE + i].revents)
            source_pump(sources[i]);
    return true;
}

static void follow(struct tracing *tracing)
{
    if (tracing->interruption.takes_enter)
        command_say("press Enter or Ctrl-C to stop");
    tracing->awaits_more = tracing->takes_all;
    uint64_t tick = tracing->start + SEARCH_INTERVAL_NS;
    while (pump(tracing, MIN(tick, tracing->end)) && !tracing->interruption.first &&
           !tracing->attach->stop->seen && clock_now() < tracing->end) {
        if (clock_now() < tick)
            continue;
        if (tracing->takes_all)
            search(tracing);
        progress_show(&tracing->progress, clock_now() - tracing->start);
        tick = clock_now() + SEARCH_INTERVAL_NS;
    }
    tracing->awaits_more = false;
    progress_erase(&tracing->progress);
    if (tracing->attach->stop->seen)
        command_say("the stopping event has come");
}

/* Returns whether every trace came whole. */
static bool stop_and_drain(struct tracing *tracing)
{
    VEC_FOREACH (source, &tracing->sources)
        source_stop(*source);
    while (pump(tracing, UINT64_MAX)) {
        VEC_FOREACH (item, &tracing->sources) {
            if (source_socket(*item) < 0)
                continue;
            if (tracing->interruption.repeated)
                source_give_up(*item, "interrupted again");
            else if (clock_now() > (*item)->heard_at + LONGEST_SILENCE_NS)
                source_give_up(*item, "it does not answer, and may be frozen");
        }
    }
    bool whole = true;
    VEC_FOREACH (source, &tracing->sources)
        whole &= !(*source)->failed;
    return whole;
}

/* The command keeps the time. The agent keeps the duration too, in case the command is stopped. */
static bool begin(struct tracing *tracing, struct error *error)
{
    struct settings *settings = tracing->settings;
    struct source *only = tracing->takes_all ? NULL : tracing->sources.items[0];
    if (only && settings->delay_ns > 0 && tracing->request.resumes)
        source_resume(only);
    if (!interruption_sleep(&tracing->interruption, clock_now() + settings->delay_ns))
        return error_set(error, "there is no trace: interrupted during the delay");
    settings->delay_ns = 0;
    settings->enabled = true;
    if (settings->window_ns > 0)
        command_say("the recorder's window is left out: all of the trace is kept");
    settings->window_ns = 0;
    store_drop_triggers(settings, "they belong in the settings of the process");
    tracing->end = UINT64_MAX;
    if (only && !start_source(tracing, only, error))
        return false;
    if (!only)
        search(tracing);
    if (!only && tracing->started == 0)
        command_say("waiting for a .NET or preloaded process of this user");
    tracing->start = clock_now();
    if (settings->duration_ns > 0)
        tracing->end = tracing->start + settings->duration_ns;
    return true;
}

static int trace(struct tracing *tracing, struct store *store)
{
    struct error error;
    if (!begin(tracing, &error))
        return command_fail(EXIT_CODE_FAILED, "%s", error.message);
    if (tracing->settings->replaces_runtime_sampler && tracing->sources.count > 0 &&
        tracing->sources.items[0]->kind == SOURCE_AGENT)
        command_say(FLAGS_CPU_TIME_ADVICE);
    char root[TARGET_PATH_SIZE];
    if (!tracing->takes_all && tracing->sources.count > 0) {
        target_path(&tracing->sources.items[0]->runtime.target, "/", root);
        store->root = root;
    }
    follow(tracing);
    bool whole = stop_and_drain(tracing);
    store_finish(store);
    store->root = NULL;
    if (store->outcome == RESULTS_NONE)
        command_say("there is no trace: %s",
                    tracing->started ? "nothing was recorded" : "no process could be reached");
    return store->outcome == RESULTS_WRITTEN && (whole || tracing->takes_all) ? EXIT_CODE_DONE
                                                                              : EXIT_CODE_FAILED;
}

/* The wait at a port has no end, and Ctrl-C during it must leave no folder behind. */
static bool find_target(struct tracing *tracing, struct error *error)
{
    struct destination destination;
    bool writable = destination_init(&destination, tracing->attach->store.output, error);
    destination_release(&destination);
    if (!writable)
        return false;
    if (!tracing->takes_all)
        return source_from_flags(add_source(tracing), tracing->attach->arguments, error);
    agent_query_find_folder(&tracing->query, tracing->attach->arguments->options, error);
    return true;
}

static int trace_into_store(struct tracing *tracing)
{
    struct store store;
    interruption_init(&tracing->interruption, NULL);
    int code = store_open(&store, &tracing->attach->store, tracing->settings, EXIT_CODE_FAILED);
    if (code == 0) {
        progress_init(&tracing->progress, tracing->settings->output, true);
        code = trace(tracing, &store);
    }
    store_release(&store);
    interruption_release(&tracing->interruption);
    return code;
}

int attach_run(const struct attach *attach, struct settings *settings)
{
    struct error error;
    struct tracing tracing = {
        .attach = attach,
        .settings = settings,
        .request = {settings, attach->stop, &tracing.interruption, attach->plain, attach->resumes,
                    target_flag_count(attach->arguments) > 0},
        .takes_all = target_flag_count(attach->arguments) == 0,
    };
    int code = find_target(&tracing, &error) ? trace_into_store(&tracing)
                                             : command_fail(EXIT_CODE_FAILED, "%s", error.message);
    /* Nobody else may be there to resume a runtime that waits at our port. */
    if (attach->resumes && tracing.sources.count > 0 && tracing.sources.items[0]->runtime.port_path)
        source_resume(tracing.sources.items[0]);
    while (tracing.sources.count > 0)
        drop_last_source(&tracing);
    VEC_RELEASE(&tracing.sources);
    VEC_RELEASE(&tracing.fds);
    map_release(&tracing.met);
    map_release(&tracing.met_in_folder);
    buf_release(&tracing.query.folder);
    return code;
}
