#include "agent/sampler/contexts.h"

#include "agent/core/safe_read.h"
#include "agent/unwind/frame_cursor.h"
#include "lib/base/clock.h"
#include "lib/clr/activity.h"

enum {
    MAX_FRAMES = 4096,
    CALLEES = 3,       /* between a flow's frame and a MoveNext lie a callback and a stub at most */
    MAX_READS = 20000, /* what is learned by then is kept, so the next sample gets further */
    STUDY_READS = 400,
    STUDY_CALLS = 100,       /* where each read is a system call */
    STACK_NEEDED = 7 * 1024, /* 5 KB at a first sight of code */
    SMALLEST_PAGE = 4096,
    WINDOW = 1024,
    WINDOW_BEFORE = 256,
    WINDOWS = 8,
    TRUSTED_AFTER = 16, /* requests that have an Activity, after one that had none */
};

/* In less, no collection moves objects and lets others of their types take their places. */
#define QUICK_NS (300 * NS_PER_US)

struct contexts_shared contexts_shared;

/*
 * Where each read is a system call, its size hardly counts. So it brings the rest of the object,
 * and its neighbours, which were often made for the same request. That is too much for a signal
 * stack.
 */
static struct windows {
    atomic_bool is_taken;
    struct {
        uint64_t start;
        size_t size;
    } spans[WINDOWS];
    uint8_t bytes[WINDOWS][WINDOW];
} shared_windows[32];

struct reading {
    struct clr_scene scene;
    struct sample_context *context;
    const struct context_source *source;
    struct safe_reader reader; /* opened by the first read, which a native thread seldom needs */
    struct stack_piece stack;
    uint32_t read_count;
    uint64_t thread;
    enum clr_chain_end end;
    bool has_task;
    bool has_met_module;     /* that the collector has yet to learn */
    struct windows *windows; /* or NULL */
    uint32_t window_count;
};

static void open_heap(struct reading *reading)
{
    const struct context_source *source = reading->source;
    safe_reader_open(&reading->reader, source->tid,
                     source->is_interrupted ? source->registers : NULL);
    for (size_t i = 0; i < COUNT_OF(shared_windows); i++) {
        if (reading->reader.is_guarded || reading->windows)
            return;
        if (!atomic_exchange(&shared_windows[i].is_taken, true))
            reading->windows = &shared_windows[i];
    }
}

static bool read_heap(struct reading *reading, uint64_t address, void *to, size_t size)
{
    if (reading->read_count++ == 0)
        open_heap(reading);
    uint64_t before = MIN(address % SMALLEST_PAGE, (uint64_t)WINDOW_BEFORE);
    uint64_t start = address - before;
    size_t whole = MIN(SMALLEST_PAGE - start % SMALLEST_PAGE, (size_t)WINDOW);
    struct windows *windows = reading->windows;
    if (!windows || before + size > whole)
        return safe_reader_read(&reading->reader, address, to, size);
    size_t i = reading->window_count++ % WINDOWS;
    bool is_read = safe_reader_read(&reading->reader, start, windows->bytes[i], whole);
    windows->spans[i].start = start;
    windows->spans[i].size = is_read ? whole : 0;
    if (is_read)
        memcpy(to, windows->bytes[i] + before, size);
    return is_read;
}

static bool read_own(void *context, uint64_t address, void *to, size_t size)
{
    struct reading *reading = context;
    if (size == sizeof address && stack_piece_has_word(&reading->stack, address)) {
        uint64_t word = stack_word(address);
        memcpy(to, &word, sizeof word);
        return true;
    }
    for (uint32_t i = 0; i < MIN(reading->window_count, (uint32_t)WINDOWS); i++) {
        uint64_t offset = address - reading->windows->spans[i].start;
        size_t held = reading->windows->spans[i].size;
        if (offset < held && size <= held - offset) {
            memcpy(to, reading->windows->bytes[i] + offset, size);
            return true;
        }
    }
    return reading->read_count < MAX_READS && read_heap(reading, address, to, size);
}

static void take_route(struct reading *reading, uint64_t request)
{
    struct sample_context *context = reading->context;
    size_t units = CONTEXT_MAX_ROUTE;
    if (clr_request_route(&reading->scene, request, sample_context_route(context), &units) ==
        CLR_UNREAD)
        context->flags |= SELFTRACE_CONTEXT_UNREAD;
    context->route_units = (uint16_t)units;
}

static void take_chain(struct reading *reading, struct clr_chain chain)
{
    struct sample_context *context = reading->context;
    for (struct clr_awaiter awaiter; clr_chain_next(&chain, &reading->scene, &awaiter);) {
        if (context->awaiter_count == CONTEXT_MAX_AWAITERS)
            context->flags |= SELFTRACE_CONTEXT_CUT;
        else
            context->awaiters[context->awaiter_count++] = (struct awaiter){
                awaiter.machine | awaiter.address, awaiter.state, awaiter.address != 0};
    }
    reading->end = chain.end;
    reading->has_task = true;
    if (chain.end == CLR_END_SERVER)
        take_route(reading, chain.request);
}

/* `frames` has the landmark's, and then its callees. Absent where the search goes on. */
static enum clr_finding take_landmark(struct reading *reading, enum clr_landmark kind,
                                      const struct clr_frame *frames)
{
    struct clr_scene *scene = &reading->scene;
    uint64_t object = 0;
    if (kind == CLR_LANDMARK_SERVER) {
        object = clr_frame_request(scene, frames);
        reading->end = CLR_END_SERVER;
        if (object != 0)
            take_route(reading, object);
        return object != 0 ? CLR_FOUND : CLR_UNREAD;
    }
    if (kind == CLR_LANDMARK_FLOW) {
        enum clr_finding finding = CLR_ABSENT;
        for (size_t i = 1; i <= CALLEES && finding == CLR_ABSENT && frames[i].address; i++)
            finding = clr_frame_box(scene, &frames[i], &object);
        if (finding != CLR_FOUND)
            return finding;
    } else if ((object = clr_frame_task(scene, frames)) == 0) {
        return CLR_UNREAD;
    }
    struct clr_chain chain = clr_chain_after(scene, object);
    if (kind == CLR_LANDMARK_DISPATCHER &&
        !clr_frame_continuation(scene, frames, &chain.continuation))
        return CLR_UNREAD;
    take_chain(reading, chain);
    /* A task that nobody awaits may be run by the one who waits for it, further up. */
    bool is_alone = kind == CLR_LANDMARK_TASK && reading->context->awaiter_count == 0;
    return is_alone ? CLR_ABSENT : CLR_FOUND;
}

/* New code is seldom a landmark, so it is worth only so many reads. */
static bool may_study(const struct reading *reading)
{
    return reading->thread != 0 &&
           reading->read_count < (reading->reader.is_guarded ? STUDY_READS : STUDY_CALLS);
}

static void take_stack(struct reading *reading, struct frame_cursor *cursor)
{
    struct sample_context *context = reading->context;
    const struct registers *registers = &cursor->walker.registers;
    struct clr_frame frames[1 + CALLEES] = {0};
    for (unsigned depth = 0; depth < MAX_FRAMES; depth++) {
        for (size_t i = CALLEES; i > 0; i--)
            frames[i] = frames[i - 1];
        frames[0] = (struct clr_frame){registers_address(registers), registers->value[REGISTER_FP],
                                       registers->value[REGISTER_SP], 0};
        if (!frame_cursor_next(cursor))
            return;
        frames[0].high = registers->value[REGISTER_SP];
        enum clr_landmark kind = landmark_at(frames[0].address);
        if (kind == CLR_LANDMARK_NONE && cursor->has_guessed && may_study(reading))
            kind = clr_shape_of_code(&reading->scene, frames[0].address).landmark;
        if (kind == CLR_LANDMARK_NONE)
            continue;
        context->landmarks_met++;
        enum clr_finding finding = take_landmark(reading, kind, frames);
        if (finding == CLR_FOUND)
            context->landmark = frames[0].address;
        if (finding == CLR_UNREAD)
            context->flags |= SELFTRACE_CONTEXT_UNREAD;
        if (finding != CLR_ABSENT)
            return;
    }
}

/* Tells work that has no request from work whose request was not found. */
static void flag_lack(struct reading *reading, const struct clr_activity *activity)
{
    struct sample_context *context = reading->context;
    enum clr_chain_end end = reading->end;
    bool may_be_request =
        clr_activity_is_request(&reading->scene, activity, &context->request_span) ||
        (reading->has_task && end != CLR_END_SERVICE && end != CLR_END_SERVER &&
         contexts_shared.activity_trust <= 0 &&
         (contexts_shared.cast.has_server || reading->has_met_module));
    if (may_be_request)
        context->flags |= SELFTRACE_CONTEXT_UNREAD;
    if (context->landmark != 0 && end != CLR_END_SERVER && (may_be_request || end == CLR_END_CUT))
        context->flags |= SELFTRACE_CONTEXT_CUT;
}

/* Kestrel's own loop goes on for a moment after the Activity has stopped. */
static void weigh_trust(bool has_activity, bool is_within_request)
{
    if (has_activity && contexts_shared.activity_trust <= 0)
        contexts_shared.activity_trust++;
    else if (!has_activity && is_within_request)
        contexts_shared.activity_trust = 1 - TRUSTED_AFTER;
}

static void take_activity(struct reading *reading)
{
    struct sample_context *context = reading->context;
    struct clr_activity activity;
    reading->has_met_module |= reading->scene.is_unsure;
    reading->scene.is_unsure = false;
    enum clr_finding finding = clr_thread_activity(&reading->scene, reading->thread, &activity);
    context->trace_id_high = activity.trace_id[0];
    context->trace_id_low = activity.trace_id[1];
    context->span_id = activity.span_id;
    if (finding == CLR_UNREAD)
        context->flags |= SELFTRACE_CONTEXT_UNREAD;
    else if (context->route_units > 0)
        weigh_trust(finding == CLR_FOUND, context->awaiter_count > 0);
    if (context->route_units == 0)
        flag_lack(reading, &activity);
}

/* False where what it has read cannot be trusted. */
static bool take_all(struct reading *reading)
{
    const struct context_source *source = reading->source;
    struct clr_scene *scene = &reading->scene;
    reading->end = CLR_END_OPEN;
    reading->has_task = false;
    reading->window_count = 0;
    uint64_t began = clock_now();
    reading->thread = clr_thread_find(scene, (uint32_t)source->tid, false);
    bool is_still = reading->thread != 0 && clr_thread_holds_heap(scene, reading->thread);
    if (reading->thread != 0 && !is_still && clr_is_collecting(scene))
        return false;
    struct frame_cursor cursor;
    if (source->saved) {
        frame_cursor_init_saved(&cursor, source->saved);
    } else {
        frame_cursor_init(&cursor, source->registers, source->bounds.high);
        reading->stack = cursor.stack;
    }
    take_stack(reading, &cursor);
    if (reading->thread == 0 && reading->context->landmarks_met == 0)
        return true;
    if (reading->thread == 0) {
        clr_thread_find(scene, (uint32_t)source->tid, true); /* for the second try */
        return false;
    }
    take_activity(reading);
    reading->window_count = 0; /* so that a collection that has begun since is seen */
    return reading->read_count < MAX_READS &&
           (is_still || (!clr_is_collecting(scene) && clock_now() - began < QUICK_NS));
}

/* Apart, so that the handler's own frame stays small in other hosts. */
__attribute__((noinline)) static bool read_context(struct sample_context *context,
                                                   const struct context_source *source,
                                                   const struct clr *clr)
{
    struct reading reading;
    struct clr_target target = {read_own, &reading, clr->target->is_arm64};
    reading.scene = (struct clr_scene){clr, &target, &contexts_shared.cast, false};
    reading.context = context;
    reading.stack = (struct stack_piece){.low = (uintptr_t)&reading, .size = sizeof(uint64_t)};
    reading.read_count = 0;
    reading.has_met_module = false;
    reading.windows = NULL;
    reading.source = source;
    /* A first sight takes long, and leaves what makes the second quick. */
    bool is_sure = take_all(&reading);
    if (!is_sure && reading.read_count < MAX_READS) {
        *context = (struct sample_context){0};
        is_sure = take_all(&reading);
    }
    if (reading.read_count > 0)
        safe_reader_close(&reading.reader);
    if (reading.windows)
        reading.windows->is_taken = false;
    if (!is_sure)
        *context = (struct sample_context){.flags = SELFTRACE_CONTEXT_UNREAD};
    return reading.has_met_module || reading.scene.is_unsure;
}

/* Whether the thread was on its own stack, and the stack that this runs on has room. */
static bool has_room(const struct context_source *source)
{
    uintptr_t sp = context_register((uintptr_t)source->registers, REGISTER_SP);
    const stack_t *signal = &source->registers->uc_stack;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uintptr_t left = here - (uintptr_t)signal->ss_sp;
    if (left >= signal->ss_size)
        left = here - source->bounds.low;
    return sp >= source->bounds.low && sp + sizeof sp <= source->bounds.high &&
           left >= STACK_NEEDED;
}

bool context_take(struct sample_context *context, const struct context_source *source)
{
    *context = (struct sample_context){0};
    const struct clr *clr = contexts_shared.clr;
    if (!clr)
        return false;
    if (!source->saved && !has_room(source)) {
        context->flags = SELFTRACE_CONTEXT_UNREAD;
        return false;
    }
    return read_context(context, source, clr);
}
