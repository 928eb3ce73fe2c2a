#include "agent/sampler/contexts.h"

#include "agent/code/await_address.h"
#include "agent/code/code_map.h"
#include "agent/code/own_runtime.h"
#include "agent/core/notes.h"
#include "agent/sampler/span_routes.h"
#include "lib/base/clock.h"
#include "lib/base/map.h"
#include "lib/clr/activity.h"
#include "lib/clr/code.h"

#define RECENT_BITS 11
#define MAX_NEW_MODULES 4 /* each can hide the next one */
#define MAX_MACHINES 16384

#define TASK "System.Threading.Tasks.Task"
#define SERVICES "System.Runtime.CompilerServices."
#define FLOW "System.Threading.ExecutionContext"

/* After the landmarks' kinds. */
enum {
    FRAME_BORDER = CLR_LANDMARK_KINDS, /* what it calls may be the work of someone else */
    FRAME_PLUMBING,
};

/* A star stands for any end. The first that fits holds. */
static const struct {
    const char *type;
    const char *method;
    uint8_t kind;
} kinds[] = {
    {SERVICES "AsyncTaskMethodBuilder`1+AsyncStateMachineBox`1*", "MoveNext", FRAME_BORDER},
    {SERVICES "PoolingAsyncValueTaskMethodBuilder`1+StateMachineBox`1*", "MoveNext", FRAME_BORDER},
    {TASK, "RunContinuations", FRAME_BORDER},
    {TASK "*", "InnerInvoke", FRAME_PLUMBING},
    {TASK "+<>c", "*", FRAME_PLUMBING},
    {FLOW, "*", FRAME_PLUMBING},
    {SERVICES "*", "*", FRAME_PLUMBING},
    {"dynamicClass", "IL_STUB_*", FRAME_PLUMBING},
};

static struct {
    bool is_off;
    struct {
        uint64_t id;
        uint8_t kind;
    } recent[1 << RECENT_BITS];
    struct map methods; /* the MoveNext of each state machine that cannot be unloaded */
    _Alignas(struct sample_context) uint8_t room[CONTEXT_MAX_SIZE];
} contexts;

static uint8_t kind_of(uint64_t id)
{
    size_t index = id * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS);
    if (contexts.recent[index].id == id)
        return contexts.recent[index].kind;
    struct code_name name;
    bool is_method = code_map_describe(id, &name) && !name.module && name.name;
    uint8_t kind = is_method ? (uint8_t)clr_landmark_named(name.method.type_name, name.name) : 0;
    for (size_t i = 0; is_method && i < COUNT_OF(kinds) && kind == CLR_LANDMARK_NONE; i++)
        if (clr_name_fits(name.method.type_name, kinds[i].type) &&
            clr_name_fits(name.name, kinds[i].method))
            kind = kinds[i].kind;
    contexts.recent[index].id = id;
    contexts.recent[index].kind = kind;
    return kind;
}

static uint8_t kind_at(const struct sample *sample, uint32_t depth)
{
    return kind_of(code_map_identify(sample->frames[depth], sample->time, sample->epoch));
}

static struct clr_scene own_scene(const struct clr *clr)
{
    return (struct clr_scene){clr, clr->target, &contexts_shared.cast, false};
}

static void publish(const struct clr *clr, uint64_t address, enum clr_landmark kind)
{
    uint32_t count = contexts_shared.count;
    if (count == MAX_LANDMARKS || landmark_at(address) != CLR_LANDMARK_NONE)
        return;
    struct clr_code code = clr_code_find(clr, address);
    if (code.method == 0 || code.freeable)
        return;
    contexts_shared.landmarks[count] = (struct landmark){code.start, code.size, kind};
    contexts_shared.count = count + 1;
    struct clr_scene scene = own_scene(clr);
    clr_shape_of_code(&scene, address); /* which asks for its module */
}

static void turn_off(const char *why)
{
    contexts.is_off = true;
    contexts_shared.clr = NULL;
    notes_add(LOG_LEVEL_WARN, "contexts",
              "samples lack their requests and async callers: the runtime's memory is not as "
              "expected (%s)",
              why);
}

static const struct clr *open_runtime(void)
{
    if (contexts_shared.clr || contexts.is_off)
        return contexts_shared.clr;
    const struct clr *clr = own_runtime(0);
    uint32_t finalizer = clr ? clr_finalizer_thread(clr) : 0;
    if (finalizer == 0)
        return NULL;
    struct clr_scene scene = own_scene(clr);
    if (clr_thread_find(&scene, finalizer, true) != 0)
        contexts_shared.clr = clr;
    else
        turn_off("its list of threads lacks the finalizer");
    return contexts_shared.clr;
}

void contexts_refresh(void)
{
    const struct clr *clr = open_runtime();
    if (!clr)
        return;
    struct error error;
    own_look_begin();
    bool is_sound = clr_cast_learn(&contexts_shared.cast, clr, &error);
    own_look_end();
    if (!is_sound)
        turn_off(error.message);
}

static uint64_t method_of(const struct clr *clr, uint64_t machine)
{
    struct map_entry *entry = map_find_u64(&contexts.methods, machine);
    if (entry)
        return entry->value;
    own_look_begin();
    uint64_t method = clr_machine_method(clr, machine);
    bool may_unload =
        clr_type_may_unload(clr, &(struct clr_reader){.target = clr->target}, machine);
    own_look_end();
    if (contexts.methods.count == MAX_MACHINES)
        map_clear(&contexts.methods);
    if (method != 0 && !may_unload && (entry = map_add_u64(&contexts.methods, machine, NULL)))
        entry->value = method;
    return method;
}

static void name_awaiters(const struct clr *clr, struct sample_context *context)
{
    const uint16_t *route = sample_context_route(context);
    for (uint16_t i = 0; i < context->awaiter_count; i++) {
        struct awaiter *awaiter = &context->awaiters[i];
        if (!awaiter->is_code && (awaiter->method = method_of(clr, awaiter->method)) == 0) {
            context->awaiter_count = i;
            context->flags |= SELFTRACE_CONTEXT_CUT;
            memmove(sample_context_route(context), route, context->route_units * sizeof *route);
        }
    }
}

/* Sets `kept`. False where the thread has missed a landmark, or gone beyond a border. */
static bool check_walk(const struct clr *clr, const struct sample *sample,
                       struct sample_context *context)
{
    bool is_right = true;
    uint64_t met = 0;
    for (uint32_t depth = 0, own = 0; depth < sample->frame_count; depth++) {
        uint8_t kind = kind_at(sample, depth);
        own = kind == CLR_LANDMARK_NONE || kind == CLR_LANDMARK_SERVER ? depth : own;
        is_right &= kind != FRAME_BORDER;
        if (kind == CLR_LANDMARK_NONE || kind >= CLR_LANDMARK_KINDS)
            continue;
        publish(clr, sample->frames[depth], kind);
        if (++met == context->landmarks_met && is_right &&
            context->landmark == sample->frames[depth]) {
            context->kept = (uint16_t)MIN(own + 1, UINT16_MAX);
            return true;
        }
    }
    return is_right && context->landmark == 0 && met == context->landmarks_met;
}

/* Whether the chain ends in the program's async Main, which no request awaits. */
static bool ends_in_main(const struct sample *sample, const struct sample_context *context)
{
    if (context->kept == 0 || context->request_span != 0)
        return false;
    uint64_t address = context->awaiter_count > 0
                           ? await_address(context->awaiters[context->awaiter_count - 1])
                           : sample->frames[context->kept - 1];
    struct code_name name;
    return code_map_describe(code_map_identify(address, sample->time, CODE_EPOCH_UNKNOWN), &name) &&
           !name.module && name.name &&
           (strstr(name.method.type_name, "+<Main>d__") ||
            strstr(name.method.type_name, "+<<Main>$>d__"));
}

struct sample_context *context_settle(const struct sample *sample)
{
    const struct clr *clr = open_runtime();
    if (!clr)
        return NULL;
    struct sample_context *context = (struct sample_context *)contexts.room;
    *context = (struct sample_context){0};
    sample_context_copy(context, sample->context);
    if (check_walk(clr, sample, context)) {
        name_awaiters(clr, context);
        if (context->flags != 0 && context->route_units == 0 && ends_in_main(sample, context))
            context->flags = 0;
    } else {
        context->awaiter_count = context->route_units = 0;
        context->flags = SELFTRACE_CONTEXT_UNREAD;
    }
    span_routes_share(context, sample->time);
    context->landmark = context->landmarks_met = context->request_span = 0;
    return sample_context_size(context) > 0 ? context : NULL;
}

const struct sample_context *context_of_blocked(const struct sample *sample,
                                                const struct saved_stack *saved)
{
    _Alignas(struct sample_context) uint8_t room[CONTEXT_MAX_SIZE];
    struct sample_context *taken = (struct sample_context *)room;
    if (!open_runtime())
        return NULL;
    struct sample seen = *sample;
    seen.time = sample->stack_time;
    context_settle(&seen); /* which publishes its landmarks */
    struct context_source source = {.tid = (pid_t)sample->thread_id, .saved = saved};
    for (unsigned i = 0; context_take(taken, &source) && i < MAX_NEW_MODULES; i++)
        contexts_refresh();
    if (thread_cpu_time(source.tid) != sample->blocked_cpu)
        *taken = (struct sample_context){.flags = SELFTRACE_CONTEXT_UNREAD};
    seen.context = taken;
    return context_settle(&seen);
}
