/* The fields of the agent's own events. docs/format.md says what they mean. */
#pragma once

#include "lib/events/decoder.h"
#include "lib/events/selftrace_events.h"
#include "lib/nettrace/definition.h"

/* clang-format off */
#define CHUNK_FIELDS(F, O) \
    F(u32, FormatVersion) F(text, AgentVersion) F(text, RunId) F(u32, Sequence) F(text, Program) \
    F(u32, Flags) F(u32, SampleRate) F(text, Settings)
DECODER(chunk, CHUNK_FIELDS)
#define LOSS_FIELDS(F, O) F(text, Cause) F(text, Unit) F(u64, Count)
DECODER(loss, LOSS_FIELDS)
#define NOTE_FIELDS(F, O) F(text, Topic) F(text, Text)
DECODER(note, NOTE_FIELDS)
#define THREAD_NAME_FIELDS(F, O) F(u64, ThreadId) F(text, Name)
DECODER(thread_name, THREAD_NAME_FIELDS)
#define END_FIELDS(F, O) F(text, How) F(i32, Code)
DECODER(end, END_FIELDS)
#define USAGE_FIELDS(F, O) \
    F(u64, ProcessCpuMicroseconds) F(u64, AgentCpuMicroseconds) F(u64, LateEvents)
DECODER(usage, USAGE_FIELDS)
#define THREAD_STATE_FIELDS(F, O) F(u32, State) F(text, Call)
DECODER(thread_state, THREAD_STATE_FIELDS)
#define PERF_SAMPLE_FIELDS(F, O) F(text, Event) F(u64, Count) F(u64, Address)
DECODER(perf_sample, PERF_SAMPLE_FIELDS)
#define THREAD_LABELS_FIELDS(F, O) F(u64, ThreadId) F(text, Labels)
DECODER(thread_labels, THREAD_LABELS_FIELDS)
#define MARK_FIELDS(F, O) F(u64, ThreadId) F(text, Text)
DECODER(mark, MARK_FIELDS)
#define TRIGGER_FIELDS(F, O) \
    F(text, Name) F(text, When) F(f64, Value) F(text, Unit) F(text, Detail) \
    F(u64, HeldNanoseconds) F(text, Actions)
DECODER(trigger, TRIGGER_FIELDS)
#define THROWN_FIELDS(F, O) F(u64, Count) O(u64, Skipped) O(u64, Sample)
DECODER(thrown, THROWN_FIELDS)
#define REQUEST_WINDOW_FIELDS(F, O) F(u64, OpenNanoseconds) F(u64, State) O(u64, Begun)
DECODER(request_window, REQUEST_WINDOW_FIELDS)
#define PROVIDER_FIELDS(F, O) F(text, Name) F(u64, Keywords) F(u32, Level)
DECODER(provider, PROVIDER_FIELDS)
/*
 * The callers' frames follow, a u64 each. As the event's stack they would make TraceEvent take
 * SELFTRACE_NO_THREAD for a thread, and dotnet-trace would charge all our events with time.
 */
#define CONTEXT_FIELDS(F, O) \
    F(u64, ThreadId) F(text, Route) F(u64, TraceIdHigh) F(u64, TraceIdLow) F(u64, SpanId) \
    F(u32, Kept) F(u32, Flags)
DECODER(context, CONTEXT_FIELDS)
#define ASSEMBLY_FIELDS(F, O) F(text, Name) F(u32, Owner)
DECODER(assembly, ASSEMBLY_FIELDS)

#define DEFINITION_u8 DEFINITION_U8
#define DEFINITION_u32 DEFINITION_U32
#define DEFINITION_n32 DEFINITION_U32
#define DEFINITION_i32 DEFINITION_I32
#define DEFINITION_u64 DEFINITION_U64
#define DEFINITION_f64 DEFINITION_DOUBLE
#define DEFINITION_text DEFINITION_STRING
#define FIELD_DEFINITION(type, name) {DEFINITION_##type, #name},
/* Outside a function, it initialises the struct definition with which the agent writes an event. */
#define SELFTRACE_DEFINITION(EVENT, name) \
    {SELFTRACE_PROVIDER, name, SELFTRACE_EVENT_##EVENT, .level = 4, .fields = \
     (const struct definition_field[]){EVENT##_FIELDS(FIELD_DEFINITION, FIELD_DEFINITION) {0}}}
/* clang-format on */

/* The gauges that an older trace lacks become SELFTRACE_GAUGE_UNKNOWN. False if it lacks others. */
static inline bool decode_container(const struct nettrace_event *event,
                                    uint64_t gauges[SELFTRACE_GAUGE_COUNT])
{
    struct cursor payload = event_payload(event);
    for (size_t i = 0; i < SELFTRACE_GAUGE_COUNT; i++)
        gauges[i] = payload.left >= sizeof *gauges ? cursor_u64(&payload) : SELFTRACE_GAUGE_UNKNOWN;
    return event->payload_size >= SELFTRACE_GAUGE_MEMORY_MAX_BYTES * sizeof *gauges;
}
