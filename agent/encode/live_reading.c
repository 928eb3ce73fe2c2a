#include "agent/encode/live_reading.h"

#include "agent/encode/context.h"
#include "lib/base/clock.h"

/* A chunk that never rotates then tells everything anew, and readers may forget the old. */
#define MOST_SITES 32768

void live_reading_release(struct live_reading *reading)
{
    map_release(&reading->sites);
    VEC_RELEASE(&reading->told);
}

static void write_site(const struct live_site *site, struct chunk *chunk, struct names *names)
{
    SCOPED(buf) frames = {0};
    VEC_FOREACH (frame, &site->stack)
        buf_put_u64(&frames, names_write_frame(names, chunk, *frame));
    context_write(
        site->context, chunk, names,
        (struct context_subject){SELFTRACE_NO_THREAD, chunk->time, site->time, site->stack.count});
    buf_put_u64(&chunk->payload, site->id);
    chunk_put_utf16(chunk, site->type_name);
    buf_put(&chunk->payload, frames.data, frames.size);
    chunk->payload.failed |= frames.failed;
    chunk_write(chunk, OWN_LIVE_SITE);
}

static void write_block(struct live_reading *reading, const struct live_block *block,
                        struct chunk *chunk, struct names *names)
{
    bool is_new = true;
    map_add_u64(&reading->sites, block->site->id, &is_new);
    if (is_new)
        write_site(block->site, chunk, names);
    const uint64_t fields[] = {
        block->id,         block->bytes,
        block->site->id,   (chunk->time - MIN(block->born, chunk->time)) / NS_PER_MS,
        block->thread_id,  block->trace_id[0],
        block->trace_id[1]};
    buf_put(&chunk->payload, fields, sizeof fields);
    chunk_write(chunk, OWN_LIVE_BLOCK);
}

static void write_death(struct chunk *chunk, uint64_t id)
{
    const uint64_t fields[7] = {id};
    buf_put(&chunk->payload, fields, sizeof fields);
    chunk_write(chunk, OWN_LIVE_BLOCK);
}

void live_reading_write(struct live_reading *reading, enum live_kind kind, struct chunk *chunk,
                        struct names *names)
{
    struct live_blocks blocks = live_table_blocks(kind);
    struct live_tolds now = {0};
    if (!live_table_is_open(kind) || !VEC_RESERVE(&now, blocks.count))
        return;
    bool is_whole = reading->chunk != chunk->sequence || reading->sites.count > MOST_SITES;
    if (is_whole) {
        map_clear(&reading->sites);
        reading->told.count = 0;
        reading->chunk = chunk->sequence;
    }
    buf_put_u32(&chunk->payload, kind);
    buf_put_u32(&chunk->payload, is_whole);
    chunk_write(chunk, OWN_LIVE_READING);

    const struct live_told *told = reading->told.items;
    size_t next = 0, count = reading->told.count;
    VEC_FOREACH (block, &blocks) {
        if (block->bytes == 0)
            continue;
        for (; next < count && told[next].id < block->id; next++)
            write_death(chunk, told[next].id);
        bool was_told = next < count && told[next].id == block->id;
        if (!was_told || told[next].bytes != block->bytes)
            write_block(reading, block, chunk, names);
        next += was_told;
        (void)VEC_PUSH(&now, (struct live_told){block->id, block->bytes});
    }
    for (; next < count; next++)
        write_death(chunk, told[next].id);
    VEC_RELEASE(&reading->told);
    reading->told = now;
}
