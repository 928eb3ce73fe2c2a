/* Finds the cast by its names. */
#include "lib/clr/cast.h"

#include "lib/clr/members.h"
#include "lib/clr/type.h"

#define CORE "System.Private.CoreLib"
#define KESTREL "Microsoft.AspNetCore.Server.Kestrel.Core"
#define HOSTING "Microsoft.Extensions.Hosting"
#define WEB_HOSTING "Microsoft.AspNetCore.Hosting"
#define ROUTING "Microsoft.AspNetCore.Routing"
#define DIAGNOSTICS "System.Diagnostics.DiagnosticSource"
#define TASKS "System.Threading.Tasks."
#define PARALLEL TASKS "Parallel"
#define SERVICES "System.Runtime.CompilerServices."
#define BACKING(property) "<" property ">k__BackingField"
#define FLOW "System.Threading.ExecutionContext"
#define PROTOCOL KESTREL ".Internal.Http.HttpProtocol"
#define SERVER_MACHINE "<ProcessRequests>d__*"

/* A MethodDescChunk's, and a class's first one. */
#define CLASS_CHUNKS 32
#define CHUNK_NEXT 8
#define CHUNK_LAST_WORD 16

/* A nested type needs its outer one only where its own name is not enough. A star stands for the
 * compiler's number. */
static const struct wanted {
    const char *assembly;
    const char *type;
    enum clr_role role;
    const char *fields[CLR_SLOTS];
} table[] = {
    {CORE, TASKS "Task", CLR_ROLE_LINK, {"m_continuationObject", "m_stateObject"}},
    {CORE, "System.Delegate", CLR_ROLE_LINK, {"_target"}},
    {CORE, TASKS "AwaitTaskContinuation", CLR_ROLE_LINK, {"m_action"}},
    {CORE, TASKS "ContinueWithTaskContinuation", CLR_ROLE_LINK, {"m_task"}},
    {CORE, SERVICES "AsyncMethodBuilderCore+ContinuationWrapper", CLR_ROLE_LINK, {"_continuation"}},
    {CORE, "System.Collections.Generic.List`1", CLR_ROLE_LIST, {"_items", "_size"}},
    {CORE, "AsyncStateMachineBox`1", CLR_ROLE_BOX, {NULL, "StateMachine"}},
    {CORE, "StateMachineBox`1", CLR_ROLE_BOX, {NULL, "StateMachine"}},
    {CORE, "StateMachineBox", CLR_ROLE_LINK, {"_valueTaskSource"}},
    {CORE, "SetOnInvokeMres", CLR_ROLE_WAITER, {NULL}},
    {CORE, "RuntimeAsyncTask`1", CLR_ROLE_DISPATCHER, {NULL}},
    {CORE, SERVICES "Continuation", CLR_ROLE_CONTINUATION, {NULL}},
    {CORE, SERVICES "RuntimeAsyncTaskContinuation", CLR_ROLE_CONTINUATION, {"RuntimeAsyncTask"}},
    {CORE, "System.Threading.Thread", CLR_ROLE_THREAD, {"_executionContext"}},
    {CORE, FLOW, CLR_ROLE_FLOW, {"m_localValues"}},
    {CORE, "MultiElementAsyncLocalValueMap", CLR_ROLE_TABLE, {"_keyValues"}},
    {CORE, "System.Collections.Generic.Dictionary`2", CLR_ROLE_TABLE, {"_entries"}},
    {CORE, TASKS "TaskCompletionSource", CLR_ROLE_SOURCE, {"_task"}},
    {PARALLEL, "<<ForEachAsync>b__*", CLR_ROLE_WORKER, {NULL, NULL, "o"}},
    {PARALLEL, "<<ForAsync>b__*", CLR_ROLE_WORKER, {NULL, NULL, "o"}},
    {KESTREL, SERVER_MACHINE, CLR_ROLE_SERVER, {NULL, NULL, "<>4__this", "application"}},
    {KESTREL, PROTOCOL, CLR_ROLE_REQUEST, {"_endpoint", BACKING("Method")}},
    {HOSTING, "<TryExecuteBackgroundServiceAsync>d__*", CLR_ROLE_SERVICE, {NULL}},
    {ROUTING, ROUTING ".RouteEndpoint", CLR_ROLE_ENDPOINT, {BACKING("RoutePattern")}},
    {ROUTING, ROUTING ".Patterns.RoutePattern", CLR_ROLE_PATTERN, {BACKING("RawText")}},
    {DIAGNOSTICS,
     "System.Diagnostics.Activity",
     CLR_ROLE_ACTIVITY,
     {"_traceId", "_spanId", BACKING("OperationName"), BACKING("Parent")}},
    {WEB_HOSTING, WEB_HOSTING ".HostingApplication", CLR_ROLE_APPLICATION, {"_diagnostics"}},
    {WEB_HOSTING,
     WEB_HOSTING ".HostingApplicationDiagnostics",
     CLR_ROLE_DIAGNOSTICS,
     {"_eventSource"}},
    {WEB_HOSTING, WEB_HOSTING ".HostingEventSource", CLR_ROLE_TALLY, {"_totalRequests"}},
};

/* A type's name is in full here, and `part` is how the other table has it. */
static const struct landmark {
    const char *type;
    const char *part;
    enum clr_landmark kind;
    const char *methods[2];
} landmarks[] = {
    {FLOW, FLOW, CLR_LANDMARK_FLOW, {"RunInternal", "RunFromThreadPoolDispatchLoop"}},
    {TASKS "Task", TASKS "Task", CLR_LANDMARK_TASK, {"ExecuteWithThreadLocal"}},
    {PROTOCOL "+" SERVER_MACHINE, SERVER_MACHINE, CLR_LANDMARK_SERVER, {"MoveNext"}},
    {PROTOCOL, PROTOCOL, CLR_LANDMARK_SERVER, {"ProcessRequests"}},
    {SERVICES "AsyncHelpers+RuntimeAsyncTask`1*",
     "RuntimeAsyncTask`1",
     CLR_LANDMARK_DISPATCHER,
     {"DispatchContinuations", "InstrumentedDispatchContinuations"}},
};

enum clr_landmark clr_landmark_named(const char *type, const char *method)
{
    for (size_t i = 0; i < COUNT_OF(landmarks); i++)
        for (size_t j = 0; j < COUNT_OF(landmarks->methods) && landmarks[i].methods[j]; j++)
            if (strcmp(method, landmarks[i].methods[j]) == 0 &&
                clr_name_fits(type, landmarks[i].type))
                return landmarks[i].kind;
    return CLR_LANDMARK_NONE;
}

typedef void put_name_fn(const struct clr_metadata *metadata, uint32_t row, struct buf *out);

static uint32_t find_row(const struct clr_metadata *metadata, struct clr_rows rows,
                         put_name_fn *put_name, const char *name)
{
    SCOPED(buf) own = {0};
    for (uint32_t i = 0; i < rows.count && !metadata->reader->failed; i++) {
        buf_clear(&own);
        put_name(metadata, rows.first + i, &own);
        if (strcmp(buf_text(&own), name) == 0)
            return rows.first + i;
    }
    return 0;
}

bool clr_name_fits(const char *name, const char *pattern)
{
    size_t length = strcspn(pattern, "*");
    return strncmp(name, pattern, length) == 0 && (pattern[length] || !name[length]);
}

static const char *own_name(const char *pattern)
{
    const char *plus = strchr(pattern, '+');
    return plus ? plus + 1 : pattern;
}

static bool is_within(const struct clr_metadata *metadata, uint32_t row, const char *pattern)
{
    size_t length = (size_t)(own_name(pattern) - pattern);
    uint32_t outer = length > 0 ? clr_metadata_outer_type(metadata, row) : 0;
    SCOPED(buf) name = {0};
    if (outer != 0)
        clr_metadata_put_type(metadata, outer, false, &name);
    buf_put_u8(&name, '+');
    return strncmp(buf_text(&name), pattern, length) == 0;
}

static void find_landmarks(struct clr_part *part, const struct clr_metadata *metadata,
                           const char *type)
{
    for (const struct landmark *own = landmarks; own < landmarks + COUNT_OF(landmarks); own++) {
        if (strcmp(own->part, type) != 0)
            continue;
        part->landmark = (uint8_t)own->kind;
        for (size_t i = 0; i < COUNT_OF(own->methods) && own->methods[i]; i++)
            part->methods[i] = find_row(metadata, clr_metadata_methods(metadata, part->row),
                                        clr_metadata_put_method, own->methods[i]);
    }
}

static bool add_part(struct clr_cast *cast, const struct clr_metadata *metadata, uint32_t row,
                     const struct wanted *wanted, struct error *error)
{
    struct clr_part part = {.module = metadata->module, .row = row, .role = (uint8_t)wanted->role};
    for (size_t i = 0; i < CLR_SLOTS; i++) {
        if (!wanted->fields[i])
            continue;
        part.fields[i] = find_row(metadata, clr_metadata_fields(metadata, row),
                                  clr_metadata_put_field, wanted->fields[i]);
        if (part.fields[i] == 0)
            return wanted->role >= CLR_ROLE_APPLICATION ||
                   error_set(error, "%s has no field %s", wanted->type, wanted->fields[i]);
    }
    find_landmarks(&part, metadata, wanted->type);
    if (cast->part_count == CLR_MAX_PARTS)
        return error_set(error, "%s is loaded too many times", wanted->assembly);
    cast->parts[cast->part_count] = part;
    cast->part_count++;
    if (part.role == CLR_ROLE_REQUEST)
        cast->has_server = true;
    return true;
}

/* A trimmed program lacks the types that it has no use for, so only a field can be amiss. */
static bool add_module(struct clr_cast *cast, const struct clr *clr, uint64_t module,
                       struct error *error)
{
    enum {
        TYPE_TABLE = 2
    };
    struct clr_reader reader = {.target = clr->target};
    struct clr_metadata metadata;
    SCOPED(buf) assembly = {0};
    SCOPED(buf) name = {0};
    clr_metadata_open(&metadata, clr, &reader, module);
    clr_metadata_put_assembly(&metadata, &assembly);
    size_t first = 0;
    while (first < COUNT_OF(table) && strcmp(table[first].assembly, buf_text(&assembly)) != 0)
        first++;
    if (first == COUNT_OF(table))
        return true;
    for (uint32_t row = 1; row <= metadata.row_counts[TYPE_TABLE] && !reader.failed; row++) {
        reader.count = 0;
        buf_clear(&name);
        clr_metadata_put_type(&metadata, row, false, &name);
        for (size_t i = first; i < COUNT_OF(table); i++)
            if (clr_name_fits(buf_text(&name), own_name(table[i].type)) &&
                is_within(&metadata, row, table[i].type) &&
                strcmp(table[i].assembly, table[first].assembly) == 0 &&
                !add_part(cast, &metadata, row, &table[i], error))
                return false;
        clr_require(&reader, row < UINT16_MAX);
    }
    return !reader.failed ||
           error_set(error, "the types of %s cannot be read", buf_text(&assembly));
}

bool clr_cast_learn(struct clr_cast *cast, const struct clr *clr, struct error *error)
{
    for (size_t i = 0; i < CLR_WANTED_MODULES; i++) {
        uint64_t module = cast->wanted[i] ? atomic_exchange(&cast->wanted[i], 0) : 0;
        _Atomic uint64_t *place = module ? clr_cast_seen(cast, module) : NULL;
        if (!place || *place == module)
            continue;
        if (!add_module(cast, clr, module, error))
            return false;
        *place = module;
    }
    return true;
}

/* A chunk's methods vary in size, but each says how far into the chunk it is. */
uint64_t clr_machine_method(const struct clr *clr, uint64_t machine)
{
    struct clr_reader reader = {.target = clr->target};
    struct clr_metadata metadata;
    clr_metadata_open(&metadata, clr, &reader, clr_type_module(clr, &reader, machine));
    struct clr_rows rows = clr_metadata_methods(&metadata, clr_type_row(clr, &reader, machine));
    uint32_t row = find_row(&metadata, rows, clr_metadata_put_method, "MoveNext");
    uint64_t owner = clr_type_canonical(clr, &reader, machine);
    uint64_t chunk =
        clr_u64(&reader, clr_follow(clr, &reader, owner, CLR_TYPE_CANONICAL) + CLASS_CHUNKS);
    for (; row != 0 && chunk != 0; chunk = clr_u64(&reader, chunk + CHUNK_NEXT)) {
        uint64_t last = clr_read_number(&reader, chunk + CHUNK_LAST_WORD, 1);
        for (uint64_t word = 0; word <= last; word++) {
            uint64_t id = chunk + clr->layout.at[CLR_CHUNK_SIZE] + word * sizeof id;
            uint32_t own;
            if (clr_read_number(&reader, id + clr->layout.at[CLR_METHOD_CHUNK_INDEX], 1) == word &&
                clr_method_owner(clr, &reader, id, &own) == owner && own == row)
                return id;
        }
    }
    return 0;
}
