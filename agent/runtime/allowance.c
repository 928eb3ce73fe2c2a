#include "agent/runtime/allowance.h"

#include <stdlib.h>

#include "lib/base/clock.h"
#include "lib/base/macros.h"
#include "lib/events/cut_stack.h"

/* Measured costs to the process, the agent's part included. */
#define FRAME_NS 150.0
#define WINDOW_NS 3e6
/* The runtime takes a thread's buffer away at each write to the stream, and then makes another. */
#define BUFFER_NS 100000.0
#define BUFFER_LIFE_NS (50 * NS_PER_MS)
/* It walks all of a stack, however little it keeps. */
#define FRAMES_OF_CUT_STACK 200

/* A process that uses less than this of a core has the allowance of one that uses this. */
#define LEAST_LOAD 0.05
#define RECENT_EVENTS 32
#define SHORTEST_WINDOW_NS 1e6
#define LONGEST_WINDOW_NS 1e8
#define SHORTEST_CALM_NS 1e9
#define LONGEST_CALM_NS 1e10
/* After a burst, one more thread that was recorded may end in this time, which is 5.5 MB a day. */
#define WRITER_NS 1e10
/* So that a window opens at least every five minutes. */
#define MOST_WRITERS_OWED 30

void allowance_init(struct allowance *allowance, struct allowance_terms terms, double share,
                    struct allowance_reading first)
{
    *allowance =
        (struct allowance){.terms = terms,
                           .share = share,
                           .last = first,
                           .event_ns = terms.event_ns,
                           .burst_left = terms.burst,
                           .writers_left = ALLOWANCE_BURST,
                           .random = {(unsigned short)first.cpu_ns, (unsigned short)first.time,
                                      (unsigned short)(first.time >> 16)}};
}

void allowance_see_event(struct allowance *allowance, const struct nettrace_event *event)
{
    struct writer_slot *last = &allowance->writers[event->thread_id % COUNT_OF(allowance->writers)];
    bool has_buffer =
        last->thread_id == event->thread_id && event->timestamp < last->time + BUFFER_LIFE_NS;
    *last = (struct writer_slot){event->thread_id, event->timestamp};
    uint32_t frames =
        event->frame_count > RUNTIME_STACK_LIMIT ? FRAMES_OF_CUT_STACK : event->frame_count;
    double cost = allowance->terms.event_ns + FRAME_NS * frames + (has_buffer ? 0 : BUFFER_NS);
    allowance->event_ns += (cost - allowance->event_ns) / RECENT_EVENTS;
    allowance->credit_ns -= cost;
}

/* The wait is longer after a dear burst, or bursts that keep coming would exceed the share. */
void allowance_begin_sampling(struct allowance *allowance)
{
    double repaid_ns =
        (allowance->terms.burst - allowance->burst_left) * allowance->event_ns / allowance->share;
    allowance->samples = true;
    allowance->calm_since = allowance->last.time;
    allowance->calm_needed_ns = (uint64_t)MIN(MAX(repaid_ns, SHORTEST_CALM_NS), LONGEST_CALM_NS);
    allowance->credit_ns = allowance->next_window_ns = 0;
}

void allowance_update(struct allowance *allowance, struct allowance_reading reading)
{
    double elapsed_ns = (double)(reading.time - allowance->last.time);
    double used_ns = (double)(int64_t)(reading.cpu_ns - allowance->last.cpu_ns);
    double earned_ns = allowance->share * MAX(used_ns, LEAST_LOAD * elapsed_ns);
    double affordable = earned_ns / allowance->event_ns;
    double thrown = (double)(reading.thrown - allowance->last.thrown);
    double writers_left = MIN(allowance->writers_left + elapsed_ns / WRITER_NS, ALLOWANCE_BURST) -
                          (double)(reading.ended_writers - allowance->last.ended_writers);
    allowance->writers_left = MAX(writers_left, -MOST_WRITERS_OWED);
    allowance->last = reading;
    allowance->thrown_per_ns = thrown / elapsed_ns;
    allowance->earned_per_ns = earned_ns / elapsed_ns;
    if (!allowance->samples) {
        allowance->burst_left =
            MIN(allowance->burst_left + affordable, allowance->terms.burst) - thrown;
        if (allowance->burst_left < 0 || allowance->writers_left < 0)
            allowance_begin_sampling(allowance);
        return;
    }
    allowance->credit_ns = MIN(allowance->credit_ns + earned_ns, earned_ns + 2 * WINDOW_NS);
    /* One more, since a short interval may not pay for a single one. */
    if (thrown > affordable + 1 || allowance->writers_left < 0)
        allowance->calm_since = reading.time;
    if (reading.time - allowance->calm_since >= allowance->calm_needed_ns) {
        allowance->samples = false;
        allowance->burst_left = allowance->terms.burst;
    }
}

uint64_t allowance_window_due(const struct allowance *allowance)
{
    if (allowance->thrown_per_ns == 0)
        return UINT64_MAX;
    double lacking_ns = MAX(allowance->next_window_ns - allowance->credit_ns, 0);
    return allowance->last.time + (uint64_t)MAX(lacking_ns / allowance->earned_per_ns,
                                                -allowance->writers_left * WRITER_NS);
}

uint64_t allowance_open_window(struct allowance *allowance)
{
    allowance->credit_ns -= WINDOW_NS;
    /* At even distances, the windows might always meet the same part of a periodic program. */
    allowance->next_window_ns = 2 * WINDOW_NS * erand48(allowance->random);
    /* Its events are to cost about what opening and closing it does. */
    double length = WINDOW_NS / (allowance->thrown_per_ns * allowance->event_ns);
    return (uint64_t)MIN(MAX(length, SHORTEST_WINDOW_NS), LONGEST_WINDOW_NS);
}
