/*
 * One thread's state, as a trace with thread time has it, and the twins of each state that
 * Microsoft's tools read. dotnet-trace wants a ThreadSample where a state begins; PerfView wants a
 * cswitch where a wait ends, and takes all other time for CPU time. All zeros is a thread that has
 * no state.
 */
#pragma once

#include "agent/core/records.h"
#include "agent/encode/context.h"

struct state_writer {
    struct chunk *chunk;
    struct names *names;
    uint64_t *switched_in; /* the thread of the last cswitch or cpu event */
};

struct thread_state {
    uint64_t thread_id;
    uint32_t state; /* enum selftrace_thread_state */
    const char *call;
    uint64_t since;
    uint64_t twins_since; /* the twins cover the time before this */
    bool waking;
    struct function_ids waits_in;
    struct function_ids ran_in;    /* by its latest CPU sample */
    struct kept_context waits_for; /* these two go with those stacks */
    struct kept_context ran_for;
};

void thread_state_release(struct thread_state *thread);
void thread_state_change(struct thread_state *thread, struct state_writer writer,
                         const struct sample *sample);
/* Before a `cpu` event. */
void thread_state_see_sample(struct thread_state *thread, struct state_writer writer,
                             uint32_t stack_id);
/* Brings the twins up to the chunk's time; also after any event that those tools weigh. */
void thread_state_settle(struct thread_state *thread, struct state_writer writer);
/* At the start of a chunk. */
void thread_state_repeat(struct thread_state *thread, struct state_writer writer);
