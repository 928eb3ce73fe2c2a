/* The part of a walk that runs on the collector, which learns the rules that a handler lacked. */
#include "agent/unwind/walk.h"

#include "agent/code/libc_names.h"
#include "agent/code/managed_code.h"
#include "agent/code/managed_methods.h"
#include "agent/code/module_changes.h"
#include "agent/code/modules.h"
#include "agent/unwind/cfi.h"
#include "agent/unwind/guess.h"
#include "agent/unwind/managed_frame.h"
#include "agent/unwind/managed_rule.h"
#include "agent/unwind/saved_stack.h"
#include "agent/unwind/shape_cache.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#define LOADER_NAME "libselftrace.so"
#define TIDY_INTERVAL (2 * NS_PER_S)
enum {
    FRAME_SEARCH = 128 * 1024, /* how much a frame may have grown by alloca or stackalloc */
    FRAME_PROOF = 4,           /* callers in a row that vouch for a frame pointer */
};

enum verdict {
    VERDICT_NO,
    VERDICT_YES,
    VERDICT_LATER, /* the runtime may yet announce one of the callers */
};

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
    for (uint64_t start, end; managed_methods_take_stale(&start, &end);)
        rule_cache_forget(start, end);
    managed_refresh(now);
    if (now - tidied_at >= TIDY_INTERVAL) {
        tidied_at = now;
        modules_retire(now);
        saved_stack_pool_trim();
    }
}

static struct guess learn_native(const struct attempt *attempt, struct module_place place,
                                 bool loaded)
{
    const struct guess failure = {{.kind = STEP_DEAD_END}, false};
    struct fde fde;
    enum fde_answer answer = eh_frame_find(place.image, place.offset, &fde);
    if (answer == FDE_NONE)
        return guess_step(&attempt->walker, attempt->time, attempt->epoch);
    if (answer == FDE_UNREADABLE)
        return failure;
    struct frame_rule rule;
    uint64_t address = registers_address(&attempt->walker.registers);
    uint64_t base = address - place.offset;
    if (fde.managed && loaded && attempt->walker.registers.interrupted &&
        managed_epilog_rule(address, base + fde.start, base + fde.end, &rule))
        return (struct guess){step_from_rule(&rule), true};
    if (!fde.managed && attempt->walker.registers.interrupted &&
        guess_despite_fde(place, &fde, &rule))
        return (struct guess){step_from_rule(&rule), true};
    struct step step = cfi_step(place.image, &fde, place.offset);
    if (step.kind == STEP_UNKNOWN)
        return failure;
    /* Callers in the loader only pass a call on; an untraced run would not have them. */
    bool in_loader = strcmp(file_base_name(place.image->path), LOADER_NAME) == 0;
    step.hidden = in_loader && !attempt->walker.registers.interrupted;
    uint64_t start, end;
    if (loaded && !in_loader && !fde.managed &&
        eh_frame_row(place.image, &fde, place.offset, &start, &end))
        shape_cache_add_row(address - (place.offset - start), address + (end - place.offset), step,
                            address);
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
    /* The doubt may be that this module has just gone, and its rules must then not be cached. */
    if (answer != MODULE_UNLOADED && module_changes.doubted) {
        drop_doubted_rules();
        answer = modules_find(address, attempt->time, attempt->epoch, &place);
    }
    if (answer == MODULE_AMBIGUOUS)
        return (struct step){.kind = STEP_DEAD_END};
    /* The cache is about the code that is there now. */
    if (answer == MODULE_UNLOADED)
        return learn_native(attempt, place, false).step;
    uint64_t key = rule_key(address, attempt->walker.registers.interrupted);
    struct step step = rule_table_find(rule_cache, key);
    if (step.kind == STEP_UNKNOWN)
        step = shape_cache_step(address, attempt->walker.registers.interrupted, false);
    if (step.kind != STEP_UNKNOWN)
        return step;
    struct guess learned =
        answer == MODULE_LOADED ? learn_native(attempt, place, true) : learn_generated(attempt);
    if (learned.lasting)
        rule_cache_add(key, learned.step);
    return learned.step;
}

/* Whether a walk with this frame pointer leads through call sites whose rules all fit. */
static enum verdict try_frame_pointer(struct attempt trial, struct step step, uint64_t candidate,
                                      bool expected)
{
    struct walker *walker = &trial.walker;
    uint64_t frames[FRAME_PROOF + 1];
    walker->frames = frames;
    walker->count = 1;
    walker->capacity = COUNT_OF(frames);
    walker->registers.value[REGISTER_FP] = candidate;
    for (unsigned i = 0; i < FRAME_PROOF; i++) {
        if (step.kind == STEP_UNKNOWN && !trial.last)
            return VERDICT_LATER;
        uint64_t callee = registers_address(&walker->registers);
        enum walk_end end = walker_advance(walker, step);
        if (end != WALK_DEFERRED || step.kind != STEP_CALLER)
            return end == WALK_BROKEN ? VERDICT_NO : VERDICT_YES;
        enum call_site site =
            guess_call_site(walker->registers.value[REGISTER_PC], callee, trial.time, trial.epoch);
        if (site == CALL_SITE_NONE || (i == 0 && !expected && site == CALL_SITE_ELSEWHERE))
            return VERDICT_NO;
        step = find_step(&trial);
    }
    return VERDICT_YES;
}

/*
 * For a blocked thread, whose callees may not have saved the register. The search starts where the
 * prolog puts it, since the locals below that hold the return addresses of calls long past.
 */
static enum verdict find_frame_pointer(struct attempt *attempt, struct step step)
{
    struct walker *walker = &attempt->walker;
    struct frame_size frame = guess_frame_size(walker, attempt->time, attempt->epoch);
    uint64_t first = walker->registers.value[REGISTER_SP] + frame.least;
    for (uint64_t at = first, word;
         at < first + FRAME_SEARCH && stack_view_read(&walker->stack, at, &word);
         at += sizeof word) {
        enum verdict verdict = try_frame_pointer(*attempt, step, at, frame.fixed && at == first);
        if (verdict == VERDICT_YES)
            walker->registers.value[REGISTER_FP] = at;
        if (verdict != VERDICT_NO)
            return verdict;
    }
    return VERDICT_NO;
}

/* Whether the caller's frame lies beyond a copy that was cut short. */
static bool ran_out_of_copy(const struct saved_stack *saved, const struct registers *registers,
                            struct step step)
{
    const struct stack_piece *copy = &saved->pieces[0];
    return saved->cut && step.kind == STEP_CALLER &&
           registers->value[step.base] + (uint64_t)(int64_t)step.offset > copy->low + copy->size;
}

void walk_finish(struct walk *walk, struct saved_stack *saved, uint64_t *frames, uint32_t capacity,
                 uint64_t time, bool last_try)
{
    if (!saved || walk->frame_count > capacity) {
        walk->end = saved ? WALK_TRUNCATED : WALK_BROKEN;
        walk->frame_count = MIN(walk->frame_count, capacity);
        return;
    }
    struct attempt attempt = {
        .walker = {.registers = saved->registers,
                   .stack = {saved->pieces, (uintptr_t)saved, saved->piece_count, 0},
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
        const struct registers *registers = &attempt.walker.registers;
        if (saved->lacks_frame_pointer && registers->value[REGISTER_FP] == 0 &&
            step_needs_frame_pointer(step) && find_frame_pointer(&attempt, step) == VERDICT_LATER)
            break;
        if (saved->lacks_frame_pointer && saved->first_whole.value[REGISTER_FP] == 0)
            saved->first_whole = *registers;
        end = ran_out_of_copy(saved, registers, step) ? WALK_TRUNCATED
                                                      : walker_advance(&attempt.walker, step);
    }
    saved->registers = attempt.walker.registers;
    walk->frame_count = attempt.walker.count;
    walk->end = end;
}
