#include "agent/kernel/perf_record.h"

static void read_thread_and_time(struct cursor *bytes, struct perf_record *record)
{
    cursor_u32(bytes); /* the process */
    record->thread_id = cursor_u32(bytes);
    record->time = cursor_u64(bytes);
}

static void read_kernel_frames(struct cursor *bytes, struct perf_record *record)
{
    record->kernel_frame_count = 0;
    for (uint64_t left = cursor_u64(bytes); left > 0 && !bytes->failed; left--) {
        uint64_t address = cursor_u64(bytes);
        uint32_t count = record->kernel_frame_count;
        if (address < (uint64_t)PERF_CONTEXT_MAX && count < PERF_MAX_KERNEL_FRAMES)
            record->frames[record->kernel_frame_count++] = address - (count > 0);
    }
}

static void read_sample(struct cursor *bytes, uint64_t register_mask, struct perf_record *record)
{
    read_thread_and_time(bytes, record);
    record->address = cursor_u64(bytes);
    record->id = cursor_u64(bytes);
    read_kernel_frames(bytes, record);
    record->has_registers = cursor_u64(bytes) != PERF_SAMPLE_REGS_ABI_NONE;
    for (int i = 0; record->has_registers && i < __builtin_popcountll(register_mask); i++)
        record->registers[i] = cursor_u64(bytes);

    uint64_t room = cursor_u64(bytes);
    record->stack = cursor_take(bytes, room);
    uint64_t used = room > 0 ? cursor_u64(bytes) : 0;
    record->stack_size = used < room ? used : room;
    record->stack_cut = used >= room;
}

enum perf_record_kind perf_record_parse(struct cursor bytes, uint64_t register_mask,
                                        struct perf_record *record)
{
    uint32_t type = cursor_u32(&bytes);
    uint16_t flags = cursor_u16(&bytes);
    cursor_u16(&bytes); /* the size */
    enum perf_record_kind kind = PERF_OTHER;
    if (type == PERF_RECORD_SAMPLE) {
        kind = PERF_SAMPLED;
        read_sample(&bytes, register_mask, record);
    } else if (type == PERF_RECORD_SWITCH && (flags & PERF_RECORD_MISC_SWITCH_OUT)) {
        kind = PERF_SWITCHED_OUT;
        read_thread_and_time(&bytes, record);
        record->id = cursor_u64(&bytes);
    } else if (type == PERF_RECORD_LOST) {
        kind = PERF_LOST;
        record->id = cursor_u64(&bytes);
        record->lost = cursor_u64(&bytes);
    } else if (type == PERF_RECORD_THROTTLE) {
        kind = PERF_THROTTLED;
    }
    return bytes.failed ? PERF_OTHER : kind;
}
