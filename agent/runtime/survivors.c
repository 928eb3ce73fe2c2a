#include "agent/runtime/survivors.h"

#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/base/order.h"
#include "lib/base/sort.h"
#include "lib/events/runtime_events.h"

enum {
    OLDEST = 2,
    BACKGROUND = 1, /* a collection's Type */
    /* So many are followed at the runtime's own rate, and each step beyond halves the rate. */
    SLOTS_AT_FULL_RATE = 4096,
    SLOTS_OF_A_STEP = 512,
};

static uint64_t scramble(uint64_t number)
{
    number = (number ^ number >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    number = (number ^ number >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return number ^ number >> 32;
}

/* 0 where the sample is passed over. The chances keep what it is expected to stand for. */
static uint64_t draw_weight(const struct survivors *all, uint64_t size, uint64_t seed)
{
    uint64_t bytes = allocation_sample_bytes(size);
    uint32_t beyond = all->used;
    beyond -= MIN(beyond, SLOTS_AT_FULL_RATE);
    uint64_t step = (uint64_t)BYTES_PER_ALLOCATION_SAMPLE << beyond / SLOTS_OF_A_STEP;
    uint64_t least = step + step * (beyond % SLOTS_OF_A_STEP) / SLOTS_OF_A_STEP;
    return bytes >= least ? bytes : scramble(seed) % least < bytes ? least : 0;
}

const struct survivor *survivors_adopt(struct survivors *all, struct cursor payload)
{
    struct allocation_sample_fields told = decode_next_allocation_sample(&payload, sizeof(void *));
    uint64_t now = clock_now();
    uint64_t bytes = told.whole ? draw_weight(all, told.ObjectSize, now ^ told.Address << 16) : 0;
    for (uint32_t tries = 0; bytes > 0 && tries < SURVIVOR_SLOTS; tries++) {
        uint32_t tag = all->turn++;
        uint32_t slot = tag % SURVIVOR_SLOTS;
        uint8_t free = SURVIVOR_FREE;
        if (!atomic_compare_exchange_strong(&all->states[slot], &free, SURVIVOR_CLAIMED))
            continue;
        all->used++;
        all->slots[slot] = (struct survivor){.born = now,
                                             .bytes = bytes,
                                             .tag = tag,
                                             .era = all->era,
                                             .address = told.Address,
                                             .type = told.TypeID,
                                             .is_small = told.AllocationKind == ALLOCATED_SMALL};
        all->generations[slot] = all->slots[slot].is_small ? 0 : OLDEST;
        all->states[slot] = SURVIVOR_NEW;
        return &all->slots[slot];
    }
    return NULL;
}

void survivors_free(struct survivors *all, uint32_t slot)
{
    all->states[slot] = SURVIVOR_FREE;
    all->used--;
}

static bool is_followed(const struct survivors *all, uint32_t slot)
{
    uint8_t state = atomic_load_explicit(&all->states[slot], memory_order_acquire);
    return state == SURVIVOR_NEW || state == SURVIVOR_ALIVE;
}

/* Collections went on unseen between two eras, so the older one's objects may be anywhere. */
static void enter_era(struct survivors *all)
{
    uint32_t era = all->era;
    if (all->seen_era == era)
        return;
    for (uint32_t slot = 0; slot < SURVIVOR_SLOTS; slot++)
        if (is_followed(all, slot) && all->slots[slot].era != era)
            all->states[slot] = SURVIVOR_DEAD;
    all->seen_era = era;
    all->blocking = all->background = 0;
    all->background_at = 0;
}

static int by_address(const void *left, const void *right)
{
    return ORDER_OF(((const struct suspect *)left)->address,
                    ((const struct suspect *)right)->address);
}

/* No thread allocates from here to the verdict, so no slot of a suspect is taken anew. */
static void line_up(struct survivors *all, uint32_t depth)
{
    size_t count = 0;
    for (uint32_t slot = 0; slot < SURVIVOR_SLOTS; slot++) {
        if (!is_followed(all, slot) || all->generations[slot] > depth)
            continue;
        struct survivor *one = &all->slots[slot];
        one->next_address = 0;
        one->is_placed = false;
        all->suspects[count++] = (struct suspect){one->address, slot};
    }
    sort_in_place(all->suspects, count, sizeof *all->suspects, by_address);
    all->suspect_count = count;
    all->has_generations = false;
}

/* The first suspect at or above the address. Ranges mostly rise, so `guess` is mostly right. */
static size_t first_from(const struct survivors *all, uint64_t address, size_t guess)
{
    size_t low = 0, high = all->suspect_count;
    if ((guess == high || all->suspects[guess].address >= address) &&
        (guess == 0 || all->suspects[guess - 1].address < address))
        return guess;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->suspects[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_in(const struct survivors *all, size_t at, uint64_t start, uint64_t length)
{
    return at < all->suspect_count && all->suspects[at].address - start < length;
}

/* The generations' ranges follow a collection's start, and come again before its end. */
static void place(struct survivors *all, struct cursor payload)
{
    struct generation_range_fields range = decode_next_generation_range(&payload, sizeof(void *));
    for (size_t at = first_from(all, range.RangeStart, 0);
         is_in(all, at, range.RangeStart, range.RangeReservedLength); at++) {
        uint32_t slot = all->suspects[at].slot;
        if (!all->slots[slot].is_placed)
            all->generations[slot] = MIN(range.Generation, OLDEST);
        all->slots[slot].is_placed = true;
    }
    all->has_generations |= range.whole;
}

/* With server GC many threads do this at once, each for addresses of its own. */
static void take_ranges(struct survivors *all, struct cursor payload, bool have_moved)
{
    uint32_t count = decode_next_bulk(&payload, sizeof(void *)).Count;
    size_t at = 0;
    while (count-- > 0 && !payload.failed) {
        uint64_t start = cursor_u64(&payload);
        uint64_t new_start = have_moved ? cursor_u64(&payload) : start;
        uint64_t length = cursor_u64(&payload);
        for (at = first_from(all, start, at); is_in(all, at, start, length); at++)
            all->slots[all->suspects[at].slot].next_address =
                all->suspects[at].address - start + new_start;
    }
    if (payload.failed)
        all->is_lost = true;
}

/* Where memory cannot be read, the runtime's word is enough. */
static bool is_at(struct safe_reader *reader, const struct survivor *one, uint64_t address)
{
    uint64_t type;
    return !safe_reader_read(reader, address, &type, sizeof type) ||
           (type & ~UINT64_C(7)) == one->type;
}

static void give_verdicts(struct survivors *all)
{
    struct safe_reader reader;
    safe_reader_open(&reader, gettid(), NULL);
    for (size_t i = 0; i < all->suspect_count; i++) {
        uint32_t slot = all->suspects[i].slot;
        struct survivor *one = &all->slots[slot];
        if (one->is_placed && all->generations[slot] > all->depth)
            continue;
        bool is_kept = one->next_address != 0 && is_at(&reader, one, one->next_address);
        one->address = one->next_address;
        all->generations[slot] = one->is_small ? 0 : OLDEST; /* it may have been demoted */
        all->states[slot] = is_kept ? SURVIVOR_ALIVE : SURVIVOR_DEAD;
    }
    safe_reader_close(&reader);
}

/* Each of the collection's threads comes here, and none sweeps before all have left. */
void survivors_see_marks(struct survivors *all)
{
    if (atomic_exchange(&all->has_marked, true))
        return;
    enter_era(all);
    struct safe_reader reader;
    safe_reader_open(&reader, gettid(), NULL);
    bool ok = mark_array_find(&all->marks, &reader);
    for (uint32_t slot = 0; ok && slot < SURVIVOR_SLOTS; slot++) {
        if (!is_followed(all, slot))
            continue;
        const struct survivor *one = &all->slots[slot];
        bool is_marked = false;
        ok = mark_array_read(&all->marks, &reader, one->address, &is_marked);
        if (!is_marked)
            all->states[slot] = SURVIVOR_DEAD;
        else if (one->is_small || one->born < all->background_at) /* the others are born marked */
            all->states[slot] = SURVIVOR_ALIVE;
    }
    safe_reader_close(&reader);
    if (!ok)
        all->is_lost = true;
}

static void begin_collection(struct survivors *all, struct gc_start_fields start)
{
    /* Another provider's event has this id too, and is text. */
    if (!start.whole || start.Depth > OLDEST)
        return;
    enter_era(all);
    if (start.Type == BACKGROUND) {
        all->background = start.Count;
        all->background_at = clock_now();
        all->has_marked = false;
    }
    /* A background one blocks after all where its thread does not start in time. */
    all->blocking = start.Count;
    all->depth = start.Depth;
    line_up(all, start.Depth);
}

static void end_collection(struct survivors *all, uint32_t number)
{
    if (number == all->blocking && all->has_generations)
        give_verdicts(all);
    else if (number == all->blocking || (number == all->background && !all->has_marked))
        all->is_lost = true;
    if (number == all->blocking)
        all->blocking = 0;
}

void survivors_see(struct survivors *all, uint32_t event_id, struct cursor payload)
{
    if (event_id == CLR_GC_START)
        begin_collection(all, decode_next_gc_start(&payload, sizeof(void *)));
    if (all->seen_era != all->era)
        return;
    if (event_id == CLR_GC_STOP)
        end_collection(all, decode_next_gc_stop(&payload, sizeof(void *)).Count);
    if (event_id == CLR_RESTART_START)
        all->blocking = 0;
    if (all->blocking == 0)
        return;
    if (event_id == CLR_GENERATION_RANGE)
        place(all, payload);
    if (event_id == CLR_SURVIVING_RANGES || event_id == CLR_MOVED_RANGES)
        take_ranges(all, payload, event_id == CLR_MOVED_RANGES);
}
