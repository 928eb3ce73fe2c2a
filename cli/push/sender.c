#include "cli/push/sender.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/push/chunk_samples.h"
#include "cli/push/chunk_state.h"
#include "lib/base/clock.h"

/* A live run can be without a chunk between two of them. */
#define TIME_TO_FORGET (600 * NS_PER_S)

struct job {
    struct sender *sender;
    char run_id[CHUNK_NAME_SIZE];
    struct bookmark *bookmark;
    const struct trace_file *file;
    bool is_whole; /* the chunk is closed, or a later one exists */
    struct error *error;
};

static bool save(const struct job *job)
{
    return ledger_save(&job->sender->ledger, job->run_id, job->bookmark, job->error);
}

static bool move_to_chunk(const struct job *job, uint32_t sequence, bool settled)
{
    struct bookmark *bookmark = job->bookmark;
    *bookmark =
        (struct bookmark){sequence, bookmark->newest, settled, .listed_in = bookmark->listed_in};
    return save(job);
}

static bool deliver(const struct job *job, struct pprof_profile profile, uint32_t index)
{
    struct sender *sender = job->sender;
    const struct period *period = &job->bookmark->period;
    char identity[CHUNK_NAME_SIZE + 100];
    snprintf(identity, sizeof identity, "%s %u %" PRIu64 " %" PRIu64 " %u", job->run_id,
             job->bookmark->sequence, period->first_event, period->from_ns, index);
    enum delivery delivery =
        pyroscope_send(sender->server, profile, &job->file->name, identity, job->error);
    if (delivery == DELIVERY_FAILED)
        return error_prefix(job->error, "cannot send to %s", buf_text(&sender->server->url));
    if (delivery == DELIVERY_REFUSED) {
        sender->tally.refused++;
        command_say("the server will not take the %s profile at %.0f s of %s: %s",
                    view_names[profile.view], (double)period->from_ns / NS_PER_S, job->file->path,
                    job->error->message);
    } else {
        sender->tally.sent++;
        sender->tally.last_sent_unix_s = clock_read(CLOCK_REALTIME) / NS_PER_S;
    }
    job->bookmark->profiles_done++;
    return save(job);
}

static bool send_period(const struct job *job, struct chunk_samples *chunk)
{
    struct bookmark *bookmark = job->bookmark;
    if (!chunk_samples_sum(chunk, bookmark->period))
        return error_set_system(job->error, ENOMEM, "cannot sum up %s", job->file->path);
    /* Its bounds are on record before any of it is sent, so that a repeat is the same. */
    if (!bookmark->in_period && chunk->summed.count > 0) {
        bookmark->in_period = true;
        if (!save(job))
            return false;
    }
    struct pprof_profile profile = {0};
    enum view last_view = VIEW_COUNT;
    for (uint32_t index = 0; chunk_samples_next_profile(chunk, &profile); index++) {
        /* The server takes two of one series in the same millisecond for copies. */
        profile.from_ns =
            profile.view == last_view ? profile.from_ns + NS_PER_MS : bookmark->period.from_ns;
        profile.to_ns = MAX(profile.from_ns, bookmark->period.to_ns);
        last_view = profile.view;
        if (index >= bookmark->profiles_done && !deliver(job, profile, index))
            return false;
    }
    bookmark->in_period = false;
    bookmark->profiles_done = 0;
    return chunk->summed.count == 0 || save(job);
}

static bool send_periods(const struct job *job, struct chunk_samples *chunk, bool to_the_end)
{
    struct bookmark *bookmark = job->bookmark;
    uint64_t period_ns = job->sender->period_ns;
    while (bookmark->in_period ||
           chunk_samples_next_period(chunk, &bookmark->period, period_ns, to_the_end)) {
        if (!send_period(job, chunk))
            return false;
    }
    uint64_t waiting_ns = chunk->model.to_ns - MIN(chunk->model.to_ns, bookmark->period.to_ns);
    uint64_t needed_ns = period_ns + SHORTEST_PERIOD;
    bookmark->due = clock_now() + needed_ns - MIN(needed_ns, waiting_ns);
    bookmark->read_as_of = job->file->written;
    bookmark->read_to_end = to_the_end;
    return true;
}

static void count_damage(const struct job *job, const char *message)
{
    job->sender->tally.lost_chunks++;
    command_say("not all of a chunk could be sent: %s", message);
}

static bool is_deleted(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_nlink == 0;
}

static bool send_chunk(const struct job *job, int fd, bool is_abandoned)
{
    struct bookmark *bookmark = job->bookmark;
    struct period from = bookmark->period;
    if (!bookmark->in_period)
        from = (struct period){.first_event = from.end_event, .from_ns = from.to_ns};
    struct chunk_samples chunk;
    bool loaded = chunk_samples_load(&chunk, job->file, from, job->error);
    const struct warnings *warnings = &chunk.model.warnings;
    /* It may have gone half way through the reading. The next pass finds that out. */
    bool gone = is_deleted(fd);
    bool ok =
        gone || (loaded ? send_periods(job, &chunk,
                                       job->is_whole || is_abandoned || job->sender->is_last_pass)
                        : job->error->code == 0);
    if (ok && !gone && job->is_whole) {
        if (!loaded)
            count_damage(job, job->error->message);
        else if (!chunk.model.processes.items[0].whole && !job->file->name.open)
            count_damage(job, warnings->lines.count ? warnings->lines.items[0] : job->file->path);
        ok = move_to_chunk(job, bookmark->sequence + 1, bookmark->sequence == bookmark->newest);
    } else if (ok && !gone && bookmark->settled != is_abandoned) {
        bookmark->settled = is_abandoned;
        ok = save(job);
    }
    chunk_samples_release(&chunk);
    return ok;
}

static bool is_unchanged(const struct job *job)
{
    return job->file->written.tv_sec == job->bookmark->read_as_of.tv_sec &&
           job->file->written.tv_nsec == job->bookmark->read_as_of.tv_nsec;
}

static bool visit_chunk(const struct job *job)
{
    const struct bookmark *bookmark = job->bookmark;
    if (!job->is_whole && bookmark->settled && bookmark->read_to_end && is_unchanged(job))
        return true;
    int fd = chunk_open(job->sender->folder, job->run_id, bookmark->sequence);
    if (fd < 0)
        return errno == ENOENT ||
               error_set_system(job->error, errno, "cannot read %s", job->file->path);
    bool is_abandoned = !job->is_whole && !chunk_has_writer(fd);
    bool is_due = job->is_whole || is_abandoned || job->sender->is_last_pass ||
                  (clock_now() >= bookmark->due && !is_unchanged(job));
    bool ok = !is_due || send_chunk(job, fd, is_abandoned);
    close(fd);
    return ok;
}

/* A listing can miss a file that is renamed meanwhile, so the chunk is asked for by name. */
static bool is_missing(const struct job *job)
{
    int fd = chunk_open(job->sender->folder, job->run_id, job->bookmark->sequence);
    bool missing = fd < 0 && errno == ENOENT;
    if (fd >= 0)
        close(fd);
    return missing;
}

static bool skip_deleted(const struct job *job, uint32_t next, bool run_is_gone)
{
    uint32_t first = job->bookmark->sequence;
    char range[32];
    snprintf(range, sizeof range, next - first > 1 ? "s %u to %u" : " %u", first, next - 1);
    job->sender->tally.lost_chunks += next - first;
    command_say(
        "chunk%s of %s%s went before all was sent; a larger max_disk outlasts a longer outage",
        range, job->run_id, run_is_gone ? ", and any later one," : "");
    return move_to_chunk(job, next, run_is_gone);
}

static bool send_run(struct job *job, const struct trace_run *run)
{
    struct bookmark *bookmark = job->bookmark;
    for (size_t i = 0; i < run->file_count; i++) {
        job->file = &run->files[i];
        job->is_whole = !job->file->name.open || i + 1 < run->file_count;
        uint32_t sequence = job->file->name.sequence;
        if (bookmark->sequence < sequence && !is_missing(job))
            return true;
        if (bookmark->sequence < sequence && !skip_deleted(job, sequence, false))
            return false;
        if (bookmark->sequence == sequence && !visit_chunk(job))
            return false;
    }
    return true;
}

static bool begin_job(struct job *job, const struct trace_run *run)
{
    chunk_name_run_id(&run->files[0].name, job->run_id);
    job->bookmark = ledger_find(&job->sender->ledger, job->run_id);
    return job->bookmark || error_set_system(job->error, ENOMEM, "cannot keep track of a run");
}

/* Before anything is sent, so that an outage does not hide what rotation takes during it. */
static bool note_run(struct job *job, const struct trace_run *run)
{
    struct bookmark *bookmark = job->bookmark;
    uint32_t newest = run->files[run->file_count - 1].name.sequence;
    bookmark->listed_in = job->sender->passes;
    bookmark->gone_since = 0;
    if (newest <= bookmark->newest)
        return true;
    bookmark->newest = newest;
    bookmark->settled = false;
    return save(job);
}

static bool note_runs_that_went(struct sender *sender, struct error *error)
{
    struct ledger *ledger = &sender->ledger;
    size_t count = ledger->runs.count;
    MAP_FOREACH (entry, &ledger->runs) {
        struct job job = {sender, .bookmark = entry->pointer, .error = error};
        struct bookmark *bookmark = job.bookmark;
        snprintf(job.run_id, sizeof job.run_id, "%s", (const char *)map_key(&ledger->runs, entry));
        if (bookmark->listed_in == sender->passes || !is_missing(&job))
            continue;
        if (!bookmark->settled &&
            !skip_deleted(&job, MAX(bookmark->newest, bookmark->sequence) + 1, true))
            return false;
        bookmark->gone_since = bookmark->gone_since ? bookmark->gone_since : clock_now();
        if (sender->is_last_pass || clock_now() - bookmark->gone_since > TIME_TO_FORGET)
            ledger_forget(ledger, entry);
    }
    return count == ledger->runs.count || ledger_shrink(ledger, error);
}

static bool survey(struct sender *sender, struct trace *trace, struct error *error)
{
    struct job job = {sender, .error = error};
    sender->passes++;
    if (!trace_open(trace, sender->folder, error))
        return false;
    VEC_FOREACH (run, &trace->runs) {
        if (!begin_job(&job, run) || !note_run(&job, run))
            return false;
    }
    return note_runs_that_went(sender, error);
}

bool sender_pass(struct sender *sender, bool sends, struct error *error)
{
    struct trace trace;
    struct job job = {sender, .error = error};
    bool ok = survey(sender, &trace, error);
    for (size_t i = 0; ok && sends && i < trace.runs.count; i++)
        ok = begin_job(&job, &trace.runs.items[i]) && send_run(&job, &trace.runs.items[i]);
    trace_release(&trace);
    sender->tally.failures += !ok;
    return ok;
}
