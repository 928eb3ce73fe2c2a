/* The part of a walk that runs on the collector, which learns the rules that a handler lacked. */
#include "agent/unwind/walk.h"

#include "agent/unwind/cfi.h"
#include "agent/unwind/guess.h"
#include "agent/unwind/libc_names.h"
#include "agent/unwind/managed.h"
#include "agent/unwind/module_changes.h"
#include "agent/unwind/modules.h"
#include "agent/unwind/rest.h"
#include "agent/unwind/rule_cache.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#define LOADER_NAME "libselftrace.so"
#define TIDY_INTERVAL (2 * NS_PER_S)

struct attempt {
    struct walker walker;
    uint64_t time;
    uint32_t epoch;
    bool last;
};

bool unwind_init(struct error *error)
{
    if (!cfi_init(error))
        return false;
    libc_names_init();
    return modules_init() || error_set(error, "cannot read the dynamic loader's list of modules");
}

/* Handlers trust the range again only when nothing was added to it meanwhile. */
static void drop_doubted_rules(void)
{
    uint64_t doubted = module_changes.doubted;
    if (!doubted)
        return;
    rule_cache_forget(doubted_start(doubted), doubted_end(doubted));
    atomic_compare_exchange_strong(&module_changes.doubted, &doubted, 0);
}

void unwind_refresh(uint64_t now)
{
    static uint64_t tidied_at;
    drop_doubted_rules();
    for (uint64_t start, end; managed_take_unloaded(&start, &end);)
        rule_cache_forget(start, end);
    managed_refresh(now);
    if (now - tidied_at >= TIDY_INTERVAL) {
        tidied_at = now;
        modules_retire(now);
        rest_pool_trim();
    }
}

static struct guess learn_native(const struct attempt *attempt, struct module_place place)
{
    const struct guess failure = {{.kind = STEP_DEAD_END}, false};
    struct fde fde;
    enum fde_answer answer = eh_frame_find(place.image, place.offset, &fde);
    if (answer == FDE_NONE)
        return guess_step(&attempt->walker, attempt->time, attempt->epoch);
    if (answer == FDE_UNREADABLE)
        return failure;
    struct step step = cfi_step(place.image, &fde, place.offset);
    if (step.kind == STEP_UNKNOWN)
        return failure;
    /* Callers in the loader only pass a call on; an untraced run would not have them. */
    step.hidden = !attempt->walker.registers.interrupted &&
                  strcmp(file_base_name(place.image->path), LOADER_NAME) == 0;
    return (struct guess){step, true};
}

static struct guess learn_generated(const struct attempt *attempt)
{
    const struct registers *registers = &attempt->walker.registers;
    struct frame_rule rule = {0};
    bool lasting = false;
    switch (managed_rule(registers_address(registers), registers->interrupted, attempt->time,
                         attempt->last, &rule, &lasting)) {
    case MANAGED_FOUND:
        return (struct guess){step_from_rule(&rule), lasting};
    case MANAGED_NOT_YET:
        return (struct guess){{.kind = STEP_UNKNOWN}, false};
    default:
        return guess_step(&attempt->walker, attempt->time, attempt->epoch);
    }
}

/* STEP_UNKNOWN where it is worth waiting for the runtime. */
static struct step find_step(const struct attempt *attempt)
{
    uint64_t address = registers_address(&attempt->walker.registers);
    struct module_place place;
    enum module_answer answer = modules_find(address, attempt->time, attempt->epoch, &place);
    if (answer == MODULE_AMBIGUOUS)
        return (struct step){.kind = STEP_DEAD_END};
    /* The cache is about the code that is there now. */
    if (answer == MODULE_UNLOADED)
        return learn_native(attempt, place).step;
    drop_doubted_rules();
    uint64_t key = rule_key(address, attempt->walker.registers.interrupted);
    struct step step = rule_table_find(rule_cache, key);
    if (step.kind != STEP_UNKNOWN)
        return step;
    struct guess learned =
        answer == MODULE_LOADED ? learn_native(attempt, place) : learn_generated(attempt);
    if (learned.lasting)
        rule_cache_add(key, learned.step);
    return learned.step;
}

void walk_finish(struct walk *walk, struct walk_rest *rest, uint64_t *frames, uint32_t capacity,
                 uint64_t time, bool last_try)
{
    if (!rest || walk->frame_count > capacity) {
        walk->end = rest ? WALK_TRUNCATED : WALK_BROKEN;
        walk->frame_count = MIN(walk->frame_count, capacity);
        return;
    }
    struct attempt attempt = {
        .walker = {.registers = rest->registers,
                   .stack = {rest->pieces, (uintptr_t)rest, rest->piece_count, 0},
                   .frames = frames,
                   .count = walk->frame_count,
                   .capacity = capacity},
        .time = time,
        .epoch = walk->epoch,
        .last = last_try,
    };
    enum walk_end end = WALK_DEFERRED;
    while (end == WALK_DEFERRED) {
        struct step step = find_step(&attempt);
        if (step.kind == STEP_UNKNOWN && !last_try)
            break;
        end = walker_advance(&attempt.walker, step);
    }
    rest->registers = attempt.walker.registers;
    walk->frame_count = attempt.walker.count;
    walk->end = end;
}
