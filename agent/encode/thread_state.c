#include "agent/encode/thread_state.h"

#include "lib/events/selftrace_events.h"

void thread_state_release(struct thread_state *thread)
{
    VEC_RELEASE(&thread->waits_in);
    VEC_RELEASE(&thread->ran_in);
    buf_release(&thread->waits_for.bytes);
    buf_release(&thread->ran_for.bytes);
}

static bool is_waiting(const struct thread_state *thread)
{
    return thread->state == SELFTRACE_THREAD_READY || thread->state == SELFTRACE_THREAD_BLOCKED;
}

static bool has_stack_of_wait(const struct thread_state *thread)
{
    return thread->state == SELFTRACE_THREAD_BLOCKED || thread->waking ||
           (thread->state == SELFTRACE_THREAD_READY && thread->ran_in.count == 0);
}

static uint32_t write_stack(const struct thread_state *thread, struct state_writer writer)
{
    if (thread->state == SELFTRACE_THREAD_GONE)
        return names_write_marker(writer.names, writer.chunk, SELFTRACE_MARKER_IDLE);
    const struct function_ids *ids =
        has_stack_of_wait(thread) ? &thread->waits_in : &thread->ran_in;
    if (ids->count == 0)
        return names_write_marker(writer.names, writer.chunk, SELFTRACE_MARKER_UNSAMPLED);
    return names_write_ids(writer.names, writer.chunk, ids);
}

/* One of no length gives PerfView the stack of the CPU time that follows. */
static void write_switch(struct thread_state *thread, struct state_writer writer, uint32_t stack_id,
                         uint64_t waited_ns)
{
    struct chunk *chunk = writer.chunk;
    buf_put_varuint(&chunk->payload, waited_ns);
    chunk_write_for_thread(chunk, OWN_CSWITCH, chunk->time, thread->thread_id, stack_id);
    thread->twins_since = chunk->time;
    *writer.switched_in = thread->thread_id;
}

/* Returns whether the thread was off the CPU, as one that has no state is for PerfView. */
static bool end_wait(struct thread_state *thread, struct state_writer writer)
{
    if (thread->state == SELFTRACE_THREAD_RUNNING)
        return false;
    uint64_t now = writer.chunk->time;
    if (thread->twins_since != now || *writer.switched_in != thread->thread_id)
        write_switch(thread, writer, write_stack(thread, writer),
                     thread->twins_since ? now - thread->twins_since : 0);
    return true;
}

/* PerfView takes a thread for blocked from the start of the trace until its first cswitch. */
static void introduce(struct thread_state *thread, struct state_writer writer)
{
    write_switch(thread, writer,
                 names_write_marker(writer.names, writer.chunk, SELFTRACE_MARKER_IDLE), 0);
}

static void write_twin(const struct thread_state *thread, struct chunk *chunk, uint32_t stack_id)
{
    chunk_write_thread_sample(chunk, thread->thread_id, stack_id,
                              thread->state == SELFTRACE_THREAD_RUNNING);
}

static void write_context(const struct thread_state *thread, struct state_writer writer)
{
    bool in_wait = has_stack_of_wait(thread);
    const struct kept_context *kept = in_wait ? &thread->waits_for : &thread->ran_for;
    context_write(kept_context_get(kept), writer.chunk, writer.names,
                  (struct context_subject){thread->thread_id, thread->since, kept->time,
                                           (in_wait ? thread->waits_in : thread->ran_in).count});
}

static void write_state(struct thread_state *thread, struct state_writer writer)
{
    struct chunk *chunk = writer.chunk;
    uint32_t stack_id = write_stack(thread, writer);
    if (is_waiting(thread))
        write_context(thread, writer);
    buf_put_u32(&chunk->payload, thread->state);
    chunk_put_utf16(chunk, thread->call);
    chunk_write_for_thread(chunk, OWN_THREAD_STATE, thread->since, thread->thread_id,
                           is_waiting(thread) ? stack_id : 0);
    if (thread->state == SELFTRACE_THREAD_RUNNING)
        write_switch(thread, writer, stack_id, 0);
    write_twin(thread, chunk, stack_id);
    thread->twins_since = chunk->time;
}

void thread_state_change(struct thread_state *thread, struct state_writer writer,
                         const struct sample *sample)
{
    struct names *names = writer.names;
    bool blocked = sample->state == SELFTRACE_THREAD_BLOCKED;
    struct stack_origin origin = {.time = sample_stack_time(sample), .epoch = sample->epoch};
    names_identify(names, writer.chunk, sample->frames, sample->frame_count, origin);
    if (sample->state == thread->state && sample->waking == thread->waking &&
        (!blocked ||
         (sample->what == thread->call && function_ids_equal(&names->ids, &thread->waits_in) &&
          kept_context_is(&thread->waits_for, sample->context))))
        return;

    if (!end_wait(thread, writer) && sample->state == SELFTRACE_THREAD_GONE)
        write_switch(thread, writer, write_stack(thread, writer), 0);
    if (blocked) {
        function_ids_copy(&thread->waits_in, &names->ids);
        kept_context_set(&thread->waits_for, sample);
    }
    thread->state = sample->state;
    thread->waking = sample->waking;
    thread->call = sample->what;
    thread->since = MAX(thread->since, sample->time);
    write_state(thread, writer);
}

void thread_state_see_sample(struct thread_state *thread, struct state_writer writer,
                             uint32_t stack_id)
{
    /* A cpu event makes PerfView block whichever other thread it last saw on that processor. */
    if (!end_wait(thread, writer) && *writer.switched_in != thread->thread_id)
        write_switch(thread, writer, stack_id, 0);
}

void thread_state_settle(struct thread_state *thread, struct state_writer writer)
{
    end_wait(thread, writer);
    write_twin(thread, writer.chunk, write_stack(thread, writer));
}

void thread_state_repeat(struct thread_state *thread, struct state_writer writer)
{
    introduce(thread, writer);
    thread->since = writer.chunk->time;
    write_state(thread, writer);
}
