#include "agent/encode/live_table.h"

#include "agent/encode/context.h"

enum {
    /* With half as many, a twentieth of all memory is still known to within 7%. */
    MOST_BLOCKS = 8192,
    MOST_SITES_SIZE = 2 << 20,
};

static struct table {
    bool is_open;
    void (*let_go)(uint64_t handle, uint64_t evidence);
    VEC(struct live_block) blocks;
    struct map sites; /* by hash */
    size_t sites_size;
    uint64_t least_bytes; /* a lighter block stays only by chance, and then weighs this much */
} tables[LIVE_KINDS];

static uint64_t last_id;
static struct buf site_bytes;

static uint64_t mix(uint64_t number)
{
    number = (number ^ number >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return (number ^ number >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

static void leave_site(struct table *table, struct live_site *site)
{
    if (--site->users > 0)
        return;
    map_remove(&table->sites, map_find_u64(&table->sites, site->hash));
    table->sites_size -= site->size;
    free(site);
}

static void put_stack(struct buf *out, const struct live_birth *birth)
{
    const struct sample *sample = birth->sample;
    uint64_t callee = birth->return_addresses ? CALLEE_UNSEEN : CALLEE_NONE;
    for (uint32_t i = 0; i < sample->frame_count; i++) {
        struct code_frame frame = places_locate(sample->frames[i] - birth->return_addresses,
                                                sample->time, sample->epoch, callee);
        buf_put(out, &frame, sizeof frame);
        callee = frame.function;
    }
}

/* Leaves out what differs from one request to the next. */
static void put_context(struct buf *out, const struct sample_context *context)
{
    if (!context || !(context->kept | context->flags | context->route_units))
        return;
    struct sample_context head = {.kept = context->kept,
                                  .flags = context->flags,
                                  .awaiter_count = context->awaiter_count,
                                  .route_units = context->route_units};
    buf_put(out, &head, sizeof head);
    buf_put(out, context->awaiters,
            context->awaiter_count * sizeof *context->awaiters +
                context->route_units * sizeof(uint16_t));
}

/* NULL without memory. */
static struct live_site *join_site(struct table *table, const struct live_birth *birth)
{
    struct buf *bytes = &site_bytes;
    buf_clear(bytes);
    put_stack(bytes, birth);
    size_t context_at = bytes->size;
    put_context(bytes, birth->sample->context);
    size_t name_at = bytes->size;
    buf_put_text(bytes, birth->type_name ? birth->type_name : "");
    buf_put_u64(bytes, 0);
    uint64_t hash = context_at;
    for (size_t at = 0; at + sizeof hash <= bytes->size; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, bytes->data + at, sizeof word);
        hash = mix(hash + word);
    }
    struct map_entry *entry = bytes->failed ? NULL : map_add_u64(&table->sites, hash, NULL);
    if (!entry) {
        buf_release(bytes);
        return NULL;
    }
    struct live_site *site = entry->pointer;
    if (site) {
        site->users++;
        return site;
    }
    site = entry->pointer = malloc(sizeof *site + bytes->size);
    if (!site) {
        map_remove(&table->sites, entry);
        return NULL;
    }
    char *copy = memcpy(site + 1, bytes->data, bytes->size);
    *site = (struct live_site){
        .id = ++last_id,
        .hash = hash,
        .time = birth->sample->time,
        .users = 1,
        .size = sizeof *site + bytes->size,
        .stack = {(struct code_frame *)copy, birth->sample->frame_count},
        .context = name_at > context_at ? (struct sample_context *)(copy + context_at) : NULL,
        .type_name = copy + name_at,
    };
    table->sites_size += site->size;
    context_identify(site->context, site->time);
    return site;
}

/* Gives the block the least weight, or none, with chances that keep what it is expected to weigh.
 */
static void draw_lot(const struct table *table, struct live_block *block)
{
    static uint64_t draws;
    if (block->bytes == 0 || block->bytes >= table->least_bytes)
        return;
    bool stays = (mix(mix(++draws) + block->born) >> 8) % table->least_bytes < block->bytes;
    block->bytes = stays ? table->least_bytes : 0;
    if (!stays && table->let_go)
        table->let_go(block->handle, block->evidence);
}

static bool is_fuller_than(const struct table *table, size_t quarters)
{
    return table->blocks.count > MOST_BLOCKS / 4 * quarters ||
           table->sites_size > MOST_SITES_SIZE / 4 * quarters;
}

static void remove_dead(struct table *table)
{
    size_t kept = 0;
    VEC_FOREACH (block, &table->blocks) {
        if (block->bytes > 0)
            table->blocks.items[kept++] = *block;
        else
            leave_site(table, block->site);
    }
    table->blocks.count = kept;
}

static void thin_out(struct table *table)
{
    while (is_fuller_than(table, 3) && table->blocks.count > 1) {
        uint64_t lightest = UINT64_MAX;
        VEC_FOREACH (block, &table->blocks)
            lightest = MIN(lightest, block->bytes);
        table->least_bytes = MAX(table->least_bytes, lightest) / 2 * 3 + 2;
        VEC_FOREACH (block, &table->blocks)
            draw_lot(table, block);
        remove_dead(table);
    }
}

void live_table_open(enum live_kind kind, void (*let_go)(uint64_t handle, uint64_t evidence))
{
    live_table_close(kind);
    tables[kind] = (struct table){.is_open = true, .let_go = let_go};
}

void live_table_close(enum live_kind kind)
{
    struct table *table = &tables[kind];
    VEC_FOREACH (block, &table->blocks)
        leave_site(table, block->site);
    VEC_RELEASE(&table->blocks);
    map_release(&table->sites);
    *table = (struct table){0};
}

bool live_table_is_open(enum live_kind kind)
{
    return tables[kind].is_open;
}

bool live_table_add(enum live_kind kind, const struct live_birth *birth)
{
    struct table *table = &tables[kind];
    const struct sample *sample = birth->sample;
    struct live_block block = {.handle = birth->handle,
                               .evidence = birth->evidence,
                               .bytes = sample->count,
                               .id = ++last_id,
                               .born = sample->time,
                               .thread_id = sample->thread_id};
    if (sample->context) {
        block.trace_id[0] = sample->context->trace_id_high;
        block.trace_id[1] = sample->context->trace_id_low;
    }
    draw_lot(table, &block);
    if (block.bytes == 0)
        return true;
    block.site = VEC_RESERVE(&table->blocks, 1) ? join_site(table, birth) : NULL;
    if (!block.site) {
        if (table->let_go)
            table->let_go(block.handle, block.evidence);
        return false;
    }
    table->blocks.items[table->blocks.count++] = block;
    if (is_fuller_than(table, 4)) {
        remove_dead(table);
        thin_out(table);
    }
    return true;
}

struct live_blocks live_table_blocks(enum live_kind kind)
{
    return (struct live_blocks){tables[kind].blocks.items, tables[kind].blocks.count};
}

void live_table_sweep(enum live_kind kind)
{
    struct table *table = &tables[kind];
    remove_dead(table);
    if (!is_fuller_than(table, 2))
        table->least_bytes /= 2;
}
