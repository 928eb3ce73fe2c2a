/* The records in a perf ring, in the layout that perf_source.c asks for. */
#pragma once

#include <linux/perf_event.h>

#include "lib/base/cursor.h"

#define PERF_RECORD_FIELDS                                                                         \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |                      \
     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

enum {
    PERF_MAX_KERNEL_FRAMES = 127,
    PERF_MAX_REGISTERS = 64,
};

enum perf_record_kind {
    PERF_OTHER, /* or malformed */
    PERF_SAMPLED,
    PERF_SWITCHED_OUT, /* has only the id, thread and time */
    PERF_LOST,
    PERF_THROTTLED,
};

struct perf_record {
    uint64_t id; /* of the event that was opened, also on a thread that inherited it */
    uint32_t thread_id;
    uint64_t time;
    uint64_t address;
    uint64_t lost;
    uint32_t kernel_frame_count;
    uint64_t frames[PERF_MAX_KERNEL_FRAMES + 1]; /* as in walk.h, with room for the user's leaf */
    bool has_registers;
    uint64_t registers[PERF_MAX_REGISTERS];
    const uint8_t *stack; /* points into the record */
    size_t stack_size;
    bool stack_cut;
};

/* `bytes` is over one record with its header. */
enum perf_record_kind perf_record_parse(struct cursor bytes, uint64_t register_mask,
                                        struct perf_record *record);
