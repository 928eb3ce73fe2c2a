#include "agent/unwind/rest.h"

#include "lib/base/macros.h"

enum {
    COPY_WHEN_QUIET = 160 * 1024,
    COPY_WHEN_BEHIND = 32 * 1024,
    COPY_OF_SIGNAL_STACK = 24 * 1024,
    COPY_OF_ROOT = 8 * 1024, /* above the last frame record, where libc's frames have none */
    MOST_RECORDS = 1280,
    CHAIN_SEARCH = 8 * 1024,
    CHAIN_PROOF = 4, /* records in a row that make a word worth following */
};

struct rest_pool rest_pool;

/* What to copy of the thread's own stack. */
struct plan {
    struct stack_piece near;
    uintptr_t first_record; /* beyond `near` */
    uint32_t record_count;
    struct stack_piece root;
};

bool walk_wants_collector(void)
{
    return atomic_load_explicit(&rest_pool.blocks_taken, memory_order_relaxed) >
           POOL_QUIET_SHELVES * POOL_SHELF_BLOCKS;
}

static uint32_t claim(uint32_t blocks)
{
    for (uint32_t shelf = 0; shelf < POOL_SHELVES; shelf++) {
        uint64_t taken = atomic_load_explicit(&rest_pool.taken[shelf], memory_order_relaxed);
        for (;;) {
            uint64_t starts = ~taken;
            for (uint32_t i = 1; i < blocks && starts; i++)
                starts &= starts >> 1;
            if (!starts)
                break;
            uint32_t first = shelf * POOL_SHELF_BLOCKS + (uint32_t)__builtin_ctzll(starts);
            uint32_t ticket = blocks << 16 | first;
            if (atomic_compare_exchange_strong(&rest_pool.taken[shelf], &taken,
                                               taken | ticket_bits(ticket))) {
                atomic_fetch_add(&rest_pool.blocks_taken, blocks);
                return ticket;
            }
        }
    }
    return 0;
}

/* The frame record that the word at `record` points to, or 0. */
static uintptr_t next_record(const struct stack_piece *stack, uintptr_t record)
{
    uintptr_t next = stack_piece_has_record(stack, record) ? stack_word(record) : 0;
    return next >= record + FRAME_RECORD && stack_piece_has_record(stack, next) ? next : 0;
}

/*
 * The first frame record that ends beyond `end`. Where the frame pointer holds something else, any
 * word that starts a chain will do: a wrong guess only copies memory that no rule asks for.
 */
static uintptr_t find_chain(const struct stack_piece *stack, uintptr_t fp, uintptr_t end)
{
    uintptr_t record = stack_piece_has_record(stack, fp) ? fp : 0;
    while (record && record + FRAME_RECORD <= end)
        record = next_record(stack, record);
    for (uintptr_t back = 8; !record && back <= CHAIN_SEARCH; back += 8) {
        uintptr_t first = next_record(stack, (end & ~(uintptr_t)7) - back);
        uintptr_t last = first + FRAME_RECORD > end ? first : 0;
        for (int i = 0; i < CHAIN_PROOF && last; i++)
            last = next_record(stack, last);
        if (last)
            record = first;
    }
    return record;
}

static struct stack_piece part_from(const struct stack_piece *stack, uintptr_t low, size_t limit)
{
    return (struct stack_piece){.low = low, .size = MIN(stack->low + stack->size - low, limit)};
}

/* Starts at the frame that has no rule, where that is on this stack. */
static struct stack_piece part_in_use(const struct stack_piece *stack, uintptr_t sp, size_t limit)
{
    bool here = stack_piece_has_word(stack, sp) && sp - stack->low >= RED_ZONE;
    return part_from(stack, here ? sp - RED_ZONE : stack->low, limit);
}

static void plan_init(struct plan *plan, const struct walker *walker,
                      const struct stack_piece *stack, uintptr_t sp)
{
    size_t limit = walk_wants_collector() ? COPY_WHEN_BEHIND : COPY_WHEN_QUIET;
    plan->near = part_in_use(stack, sp, limit);
    plan->first_record = plan->root.low = plan->root.size = plan->record_count = 0;
    uintptr_t end = plan->near.low + plan->near.size;
    if (end == stack->low + stack->size)
        return;
    uint32_t most = MIN(walker->capacity - walker->count + 1, (uint32_t)MOST_RECORDS);
    plan->first_record = find_chain(stack, walker->registers.value[REGISTER_FP], end);
    uintptr_t last = 0;
    uintptr_t before_last = 0;
    for (uintptr_t record = plan->first_record; record && plan->record_count < most;
         record = next_record(stack, record)) {
        before_last = last ? last : record;
        last = record;
        plan->record_count++;
    }
    /* The last link may be no frame pointer, as libc leaves argv in that register. */
    if (last)
        plan->root = part_from(stack, before_last, COPY_OF_ROOT);
}

static void add_piece(struct walk_rest *rest, uintptr_t low, uintptr_t size)
{
    if (size == 0)
        return;
    rest->pieces[rest->piece_count++] = (struct stack_piece){low, size, rest->size};
    stack_copy((uint8_t *)rest + rest->size, low, size);
    rest->size += (uint32_t)size;
}

uint32_t rest_save(const struct walker *walker)
{
    /* The thread's own stack is the last piece; one before it is the signal stack. */
    const struct stack_view *view = &walker->stack;
    const struct stack_piece *own = &view->pieces[view->count - 1];
    uintptr_t sp = walker->registers.value[REGISTER_SP];
    struct stack_piece signal = {0};
    if (view->count > 1 && stack_piece_has_word(view->pieces, sp))
        signal = part_in_use(view->pieces, sp, COPY_OF_SIGNAL_STACK);
    struct plan plan;
    plan_init(&plan, walker, own, signal.size > 0 ? own->low : sp);

    size_t head = sizeof(struct walk_rest) + (plan.record_count + 3) * sizeof(struct stack_piece);
    size_t size =
        head + signal.size + plan.near.size + plan.record_count * FRAME_RECORD + plan.root.size;
    uint32_t ticket = claim((uint32_t)((size + POOL_BLOCK - 1) / POOL_BLOCK));
    if (!ticket)
        return 0;
    struct walk_rest *rest = (struct walk_rest *)rest_pool.blocks[ticket_first(ticket)];
    stack_copy(&rest->registers, (uintptr_t)&walker->registers, sizeof rest->registers);
    rest->size = (uint32_t)head;
    rest->piece_count = 0;
    rest->cut = rest->lacks_frame_pointer = false;
    add_piece(rest, signal.low, signal.size);
    add_piece(rest, plan.near.low, plan.near.size);
    uintptr_t record = plan.first_record;
    for (uint32_t i = 0; i < plan.record_count && record; i++) {
        add_piece(rest, record, FRAME_RECORD);
        record = next_record(own, record);
    }
    add_piece(rest, plan.root.low, plan.root.size);
    return ticket;
}

_Static_assert(sizeof(struct walk_rest) + COPY_WHEN_QUIET + COPY_OF_SIGNAL_STACK + COPY_OF_ROOT +
                       (MOST_RECORDS + 3) * (sizeof(struct stack_piece) + FRAME_RECORD) <=
                   (size_t)POOL_SHELF_BLOCKS * POOL_BLOCK,
               "the largest rest fits a shelf");
