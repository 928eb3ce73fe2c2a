#include "cli/push/sender.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/push/chunk_samples.h"
#include "cli/push/chunk_state.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

/* A live run can be without a chunk between two of them. */
#define TIME_TO_FORGET (600 * NS_PER_S)

struct job {
    struct sender *sender;
    char run_id[CHUNK_NAME_SIZE];
    struct bookmark *bookmark;
    const struct trace_file *file;
    bool is_whole; /* the chunk is closed, or a later one exists */
    struct error *error;
    struct run_queue *queue; /* while a run is read; `bookmark` is then its `read` */
    bool has_more;           /* to read once the queue is sent */
};

static bool has_queued(const struct job *job)
{
    return job->queue && job->queue->periods.count > 0;
}

/* A loss is told when all before it is sent, or each new attempt would tell it again. */
static bool must_wait(struct job *job)
{
    return job->has_more = has_queued(job);
}

static bool save(const struct job *job)
{
    if (has_queued(job))
        return true;
    if (job->queue)
        *job->queue->kept = *job->bookmark;
    return ledger_save(&job->sender->ledger, job->run_id, job->bookmark, job->error);
}

static bool move_to_chunk(const struct job *job, uint32_t sequence, bool settled)
{
    struct bookmark *bookmark = job->bookmark;
    *bookmark =
        (struct bookmark){sequence, bookmark->newest, settled, .listed_in = bookmark->listed_in};
    return save(job);
}

static void queue_profile(const struct job *job, struct queued_period *queued,
                          struct pprof_profile profile)
{
    const struct period *period = &job->bookmark->period;
    char identity[CHUNK_NAME_SIZE + 100];
    snprintf(identity, sizeof identity, "%s %u %" PRIu64 " %" PRIu64 " %zu", job->run_id,
             job->bookmark->sequence, period->first_event, period->from_ns, queued->profiles.count);
    struct queued_profile next = {.view = profile.view};
    pyroscope_put_request(&next.request, job->sender->server, profile, &job->file->name, identity);
    VEC_PUSH(&queued->profiles, next);
}

static void queue_period(const struct job *job, struct chunk_samples *chunk)
{
    struct bookmark *bookmark = job->bookmark;
    struct queued_period queued = {.bookmark = *bookmark, .path = job->file->path};
    queued.bookmark.in_period = true;
    bookmark->in_period = false;
    bookmark->profiles_done = bookmark->also_done = 0;
    chunk_samples_sum(chunk, bookmark->period);
    if (chunk->summed.count == 0)
        return;
    /* After a failure the chunk is read again, though it has not changed. */
    queued.bookmark.due = 0;
    queued.bookmark.read_as_of = (struct timespec){0};
    struct pprof_profile profile = {0};
    for (enum view last_view = VIEW_COUNT; chunk_samples_next_profile(chunk, &profile);) {
        /* The server takes two of one series in the same millisecond for copies. */
        profile.from_ns =
            profile.view == last_view ? profile.from_ns + NS_PER_MS : bookmark->period.from_ns;
        profile.to_ns = MAX(profile.from_ns, bookmark->period.to_ns);
        last_view = profile.view;
        queue_profile(job, &queued, profile);
    }
    VEC_PUSH(&job->queue->periods, queued);
}

static void queue_periods(struct job *job, struct chunk_samples *chunk, bool to_the_end)
{
    struct bookmark *bookmark = job->bookmark;
    uint64_t period_ns = job->sender->period_ns;
    while (!(job->has_more = job->queue->periods.count == OUTBOX_PERIODS) &&
           (bookmark->in_period ||
            chunk_samples_next_period(chunk, &bookmark->period, period_ns, to_the_end)))
        queue_period(job, chunk);
    if (job->has_more) {
        bookmark->due = 0;
        return;
    }
    uint64_t waiting_ns = chunk->model.to_ns - MIN(chunk->model.to_ns, bookmark->period.to_ns);
    uint64_t needed_ns = period_ns + SHORTEST_PERIOD;
    bookmark->due = clock_now() + needed_ns - MIN(needed_ns, waiting_ns);
    bookmark->read_as_of = job->file->written;
    bookmark->read_to_end = to_the_end;
}

static void count_damage(const struct job *job, const char *message)
{
    job->sender->tally.lost_chunks++;
    command_say("not all of a chunk could be sent: %s", message);
}

static void tell_of_estimates(struct sender *sender, const struct process *process)
{
    if (process->thrown.skipped == 0 || sender->told_of_estimates)
        return;
    sender->told_of_estimates = true;
    command_say("exceptions were sampled to keep within max_overhead: their total is exact, and "
                "their stacks are estimates");
}

static bool is_deleted(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_nlink == 0;
}

static bool read_chunk(struct job *job, int fd, bool is_abandoned)
{
    struct bookmark *bookmark = job->bookmark;
    struct period from = bookmark->period;
    if (!bookmark->in_period)
        from = (struct period){.first_event = from.end_event, .from_ns = from.to_ns};
    SCOPED(chunk_samples) chunk = {0};
    bool loaded = chunk_samples_load(&chunk, job->file, job->sender->loading,
                                     &job->sender->labeller, from, job->error);
    const struct warnings *warnings = &chunk.model.warnings;
    /* It may have gone half way through the reading. The next pass finds that out. */
    bool gone = is_deleted(fd);
    if (loaded)
        tell_of_estimates(job->sender, chunk.model.processes.items);
    if (loaded && !gone)
        queue_periods(job, &chunk, job->is_whole || is_abandoned || job->sender->is_last_pass);
    bool ok = gone || loaded || job->error->code == 0;
    bool is_damaged = job->is_whole &&
                      (!loaded || (!chunk.model.processes.items[0].whole && !job->file->name.open));
    bool is_read = ok && !gone && !job->has_more && !(is_damaged && must_wait(job));
    if (is_read && job->is_whole) {
        if (!loaded)
            count_damage(job, job->error->message);
        else if (is_damaged)
            count_damage(job, warnings->lines.count ? warnings->lines.items[0] : job->file->path);
        ok = move_to_chunk(job, bookmark->sequence + 1, bookmark->sequence == bookmark->newest);
    } else if (is_read && bookmark->settled != is_abandoned) {
        bookmark->settled = is_abandoned;
        ok = save(job);
    }
    return ok;
}

static bool is_unchanged(const struct job *job)
{
    return job->file->written.tv_sec == job->bookmark->read_as_of.tv_sec &&
           job->file->written.tv_nsec == job->bookmark->read_as_of.tv_nsec;
}

static bool visit_chunk(struct job *job)
{
    const struct bookmark *bookmark = job->bookmark;
    if (!job->is_whole && bookmark->settled && bookmark->read_to_end && is_unchanged(job))
        return true;
    SCOPED_FD fd = chunk_open(job->sender->folder, job->run_id, bookmark->sequence);
    if (fd < 0)
        return errno == ENOENT ||
               error_set_system(job->error, errno, "cannot read %s", job->file->path);
    bool is_abandoned = !job->is_whole && !chunk_has_writer(fd);
    bool is_due = job->is_whole || is_abandoned || job->sender->is_last_pass ||
                  (clock_now() >= bookmark->due && !is_unchanged(job));
    return !is_due || read_chunk(job, fd, is_abandoned);
}

/* A listing can miss a file that is renamed meanwhile, so the chunk is asked for by name. */
static bool is_missing(const struct job *job)
{
    SCOPED_FD fd = chunk_open(job->sender->folder, job->run_id, job->bookmark->sequence);
    return fd < 0 && errno == ENOENT;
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

static bool read_run(struct job *job, const struct trace_run *run)
{
    struct bookmark *bookmark = job->bookmark;
    for (size_t i = 0; i < run->file_count && !job->has_more; i++) {
        job->file = &run->files[i];
        job->is_whole = !job->file->name.open || i + 1 < run->file_count;
        uint32_t sequence = job->file->name.sequence;
        if (bookmark->sequence < sequence && (!is_missing(job) || must_wait(job)))
            return true;
        if (bookmark->sequence < sequence && !skip_deleted(job, sequence, false))
            return false;
        if (bookmark->sequence == sequence && !visit_chunk(job))
            return false;
    }
    return true;
}

static void begin_job(struct job *job, const struct trace_run *run)
{
    chunk_name_run_id(&run->files[0].name, job->run_id);
    job->bookmark = ledger_find(&job->sender->ledger, job->run_id);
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
        begin_job(&job, run);
        if (!note_run(&job, run))
            return false;
    }
    return note_runs_that_went(sender, error);
}

/* Sets `has_more` where a run has more than its queue holds. */
static bool queue_run(struct sender *sender, struct outbox *outbox, const struct trace_run *run,
                      bool *has_more, struct error *error)
{
    struct job job = {sender, .error = error, .queue = &outbox->runs[outbox->count]};
    begin_job(&job, run);
    if (job.bookmark->failed_in == sender->passes)
        return true;
    *job.queue = (struct run_queue){.kept = job.bookmark, .read = *job.bookmark};
    memcpy(job.queue->run_id, job.run_id, sizeof job.run_id);
    job.bookmark = &job.queue->read;
    bool ok = read_run(&job, run);
    if (has_queued(&job))
        outbox->count++;
    else if (ok)
        *job.queue->kept = job.queue->read;
    *has_more |= job.has_more;
    return ok;
}

static bool send_runs(struct sender *sender, const struct trace *trace, struct error *error)
{
    struct outbox outbox = {sender->server, &sender->ledger, &sender->tally,
                            .pass = sender->passes};
    bool ok = true, is_down = false;
    sender->server->retry_after_s = 0;
    for (bool has_more = true; ok && has_more && !is_down;) {
        has_more = false;
        for (size_t i = 0; ok && !is_down && i < trace->runs.count; i++) {
            ok = queue_run(sender, &outbox, &trace->runs.items[i], &has_more, error);
            if (!ok || (outbox.count < OUTBOX_RUNS && i + 1 < trace->runs.count))
                continue;
            uint64_t answered = sender->tally.sent + sender->tally.refused;
            ok = outbox_send(&outbox, error);
            is_down = outbox.has_failed && answered == sender->tally.sent + sender->tally.refused;
        }
    }
    outbox_clear(&outbox);
    if (ok && outbox.has_failed)
        *error = outbox.failure;
    return ok && !outbox.has_failed;
}

bool sender_pass(struct sender *sender, bool sends, struct error *error)
{
    SCOPED(trace) trace = {0};
    bool ok = survey(sender, &trace, error) && (!sends || send_runs(sender, &trace, error));
    sender->tally.failures += !ok;
    return ok;
}
