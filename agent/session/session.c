#include "agent/session/session.h"

#include "agent/core/agent_thread.h"
#include "agent/core/budget.h"
#include "agent/core/log.h"
#include "agent/kernel/user_events.h"
#include "agent/session/note_routing.h"
#include "agent/session/session_events.h"
#include "agent/store/snapshot.h"
#include "lib/base/clock.h"
#include "lib/events/selftrace_events.h"

/* Waiting longer for a backlog would put more than two seconds at the mercy of a SIGKILL. */
#define LONGEST_BACKLOG_NS (700 * NS_PER_MS)
/* Less unsampled time than this waits for the next account. */
#define SMALLEST_UNSAMPLED_NS NS_PER_MS
/* A trace says so once the tick has missed this much CPU time, and this part of all. */
#define TELLING_MISSED_NS (50 * NS_PER_MS)
#define TELLING_MISSED_PART 20

void session_init(struct session *session, uint32_t id, struct settings *settings, uint64_t now)
{
    uint64_t start_at = now + settings->delay_ns;
    *session = (struct session){
        .id = id,
        .settings = *settings,
        .start_at = start_at,
        .how = "stopped",
        .written = true,
        .stop_at = settings->duration_ns ? start_at + settings->duration_ns : UINT64_MAX,
    };
    *settings = (struct settings){0};
}

bool session_start(struct session *session, const struct host *host, uint64_t now,
                   struct error *error)
{
    session->first_account = cpu_account_read();
    session->output = output_open(
        &(struct output_options){.settings = &session->settings,
                                 .program = host->program,
                                 .flags = host->flags,
                                 .start_time = now,
                                 .owed_cpu_ns = session->first_account.owed_ns,
                                 .memory_limit = budget_output(&session->settings),
                                 .chunk_closed = user_events_chunk_written,
                                 .outlet = session->options.outlet,
                                 .inherits = session->options.origin == SESSION_OF_SETTINGS,
                                 .written = &session->written},
        error);
    if (!session->output) {
        if (!session->options.lacks)
            log_warn("%s is not traced: %s", host->program, error->message);
        session->state = SESSION_ENDED;
        return false;
    }
    if (!session->has_run && session->settings.duration_ns)
        session->stop_at = now + session->settings.duration_ns;
    session->has_run = true;
    session->written = false;
    session->sample_count = session->sampled_ns = session->event_count = session->lost_events = 0;
    session->state = SESSION_RUNNING;
    session->start_at = now;
    session->stopped_at = UINT64_MAX;
    session->notes_given = 0;
    session->announced = false;
    session->unsampled_ns = session->agent_owed_ns = session->trimmed_ns = session->allowed_ns = 0;
    session->process_ns = session->first_account.process_ns;
    session->agent_ns = agent_thread_cpu_time();
    thrown_init(&session->thrown);
    if (host->has_runtime)
        session_start_events(session);
    log_info("tracing %s into %s", host->program,
             session->options.outlet ? "the control socket" : session->settings.output);
    return true;
}

/*
 * A trace never holds more CPU time than the process has used. A thread's first sample in it might
 * exceed that, by reaching back before the start or by standing for other threads.
 */
static uint64_t trim_to_process(struct session *session, uint64_t weight_ns)
{
    uint64_t held = session->sampled_ns + session->unsampled_ns;
    if (held + weight_ns > session->allowed_ns && session->state == SESSION_RUNNING)
        session->allowed_ns =
            clock_read(CLOCK_PROCESS_CPUTIME_ID) - session->first_account.process_ns;
    uint64_t kept = MIN(weight_ns, session->allowed_ns - MIN(held, session->allowed_ns));
    session->trimmed_ns += weight_ns - kept;
    return kept;
}

void session_take_sample(struct session *session, const struct sample *sample)
{
    if (sample->time < session->start_at || sample->time > session->stopped_at)
        return;
    struct sample cut = *sample;
    if (sample->kind == SAMPLE_CPU) {
        cut.weight_ns = trim_to_process(session, sample->weight_ns);
        session->sample_count++;
        session->sampled_ns += cut.weight_ns;
    }
    if (sample->frame_count <= session->settings.max_depth + 1) {
        output_sample(session->output, &cut);
        return;
    }
    /* Another session wants deeper stacks than this one. */
    VEC(uint64_t) frames = {0};
    cut.frame_count = session->settings.max_depth + 1;
    if (!VEC_RESERVE(&frames, cut.frame_count) || !frames.items) {
        session_count_loss(session, "out_of_memory", "samples", 1);
        return;
    }
    cut.frames = memcpy(frames.items, sample->frames, cut.frame_count * sizeof *frames.items);
    frames.items[cut.frame_count - 1] = SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_TRUNCATED);
    output_sample(session->output, &cut);
    VEC_RELEASE(&frames);
}

void session_count_loss(struct session *session, const char *cause, const char *unit,
                        uint64_t count)
{
    if (strcmp(unit, "events") == 0)
        session->lost_events += count;
    output_loss(session->output, cause, unit, count);
    user_events_loss(cause, count);
}

static int64_t unsampled_of(const struct cpu_account *account, bool with_owed)
{
    return (int64_t)(account->process_ns - account->sampled_ns -
                     (with_owed ? 0 : account->owed_ns));
}

static void add_unsampled(struct session *session, uint64_t ns, bool is_agents, uint64_t now)
{
    static const uint64_t frames[] = {SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_AGENT),
                                      SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNSAMPLED)};
    if (ns > 0)
        output_sample(session->output, &(struct sample){.time = now,
                                                        .weight_ns = ns,
                                                        .frame_count = is_agents ? 2 : 1,
                                                        .frames = is_agents ? frames : frames + 1});
}

static void note_missed_ticks(struct session *session, const struct cpu_account *account)
{
    uint64_t missed =
        account->missed_ns - MIN(session->first_account.missed_ns, account->missed_ns);
    if (missed >= MAX(TELLING_MISSED_NS, session->allowed_ns / TELLING_MISSED_PART))
        output_note(session->output, SELFTRACE_NOTE_MISSED_TICKS,
                    "work ran in short bursts between the kernel's ticks, where no sample can see "
                    "it, so it is [unsampled] and any function may have used more than is shown");
}

void session_account(struct session *session, const struct cpu_account *account, uint64_t now)
{
    uint64_t agent_ns = agent_thread_cpu_time();
    agent_ns = MAX(agent_ns, session->agent_ns);
    output_usage(session->output,
                 &(struct cpu_usage){.time = now,
                                     .process_ns = account->process_ns - session->process_ns,
                                     .agent_ns = agent_ns - session->agent_ns,
                                     .owed_ns = account->owed_ns});
    session->process_ns = account->process_ns;
    session->allowed_ns = account->process_ns - session->first_account.process_ns;
    session->agent_owed_ns += agent_ns - session->agent_ns;
    session->agent_ns = agent_ns;

    /* At the end there are no more samples, so what they were owed is unsampled too. */
    bool last = session->state != SESSION_RUNNING;
    int64_t unsampled = unsampled_of(account, last) - unsampled_of(&session->first_account, true) +
                        (int64_t)(session->trimmed_ns - session->unsampled_ns);
    if (!session->settings.cpu_sampling || unsampled < (int64_t)(last ? 1 : SMALLEST_UNSAMPLED_NS))
        return;
    note_missed_ticks(session, account);
    session->unsampled_ns += (uint64_t)unsampled;
    uint64_t own = MIN(session->agent_owed_ns, (uint64_t)unsampled);
    session->agent_owed_ns -= own;
    add_unsampled(session, own, true, now);
    add_unsampled(session, (uint64_t)unsampled - own, false, now);
}

/* Or a snapshot would lack up to a second of the CPU time that no sample saw. */
static void account_for_snapshot(struct session *session)
{
    if (session->state != SESSION_RUNNING || output_usage_due(session->output) > clock_now())
        return;
    struct cpu_account account = cpu_account_read();
    session_account(session, &account, clock_now());
}

uint64_t session_advance(struct session *session, uint64_t horizon, uint64_t now)
{
    if (session->newest_event != 0 && now > LONGEST_BACKLOG_NS)
        horizon = MIN(horizon, MAX(session->newest_event, now - LONGEST_BACKLOG_NS));
    if (session->newest_event != 0)
        session->heard_at = now;
    session->newest_event = 0;
    horizon = MIN(horizon, tap_oldest_waiting(&session->tap));
    horizon = MIN(horizon, always_on_oldest_waiting(&session->always_on));
    session->horizon = horizon;
    uint64_t due = session->state == SESSION_RUNNING ? observers_round(session, now) : UINT64_MAX;
    account_for_snapshot(session);
    notes_give(session);
    output_advance(session->output, horizon, now);
    return due;
}

void session_stop(struct session *session, const char *how, int code, uint64_t now)
{
    session->state = SESSION_STOPPING;
    session->how = how;
    session->code = code;
    session->stopped_at = now;
    struct cpu_account account = cpu_account_read();
    session_account(session, &account, now);
    session_stop_events(session);
}

void session_close(struct session *session)
{
    session_end_events(session);
    observers_end(session);
    notes_give(session);
    output_close(session->output, session->how, session->code);
    session->output = NULL;
    session->state = SESSION_ENDED;
    if (session->announced)
        user_events_session_stop(session->id, session->how);
}
