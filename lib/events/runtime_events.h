/*
 * The .NET runtime's events that we read, as in its ClrEtwAll.man. A later version only appends
 * fields. known_events.c adds their names and the fields that follow those here.
 */
#pragma once

#include "lib/events/decoder.h"
#include "lib/events/providers.h"

enum clr_event {
    CLR_GC_START = 1,
    CLR_GC_STOP = 2,
    CLR_RESTART_STOP = 3,
    CLR_HEAP_STATS = 4,
    CLR_RESTART_START = 7,
    CLR_SUSPEND_START = 9,
    CLR_ALLOCATION_TICK = 10,
    CLR_BULK_TYPES = 15,
    CLR_BULK_ROOTS = 16,
    CLR_BULK_DEPENDENTS = 17,
    CLR_BULK_NODES = 18,
    CLR_BULK_EDGES = 19,
    CLR_SAMPLED_OBJECT_HIGH = 20,
    CLR_SURVIVING_RANGES = 21,
    CLR_MOVED_RANGES = 22,
    CLR_GENERATION_RANGE = 23,
    CLR_SAMPLED_OBJECT_LOW = 32,
    CLR_GC_TRIGGERED = 35,
    CLR_BULK_STATICS = 38,
    CLR_WORKER_START = 50,
    CLR_WORKER_STOP = 51,
    CLR_WORKER_ADJUSTMENT = 55,
    CLR_WORKER_WAIT = 57,
    CLR_EXCEPTION = 80,
    CLR_CONTENTION_START = 81,
    CLR_CONTENTION_STOP = 91,
    CLR_METHOD_LOAD = 141,
    CLR_METHOD_LOAD_VERBOSE = 143,
    CLR_METHOD_UNLOAD_VERBOSE = 144,
    CLR_JITTING_STARTED = 145,
    CLR_MODULE_LOAD = 152,
    CLR_MODULE_UNLOAD = 153,
    CLR_ASSEMBLY_LOAD = 154,
    CLR_ASSEMBLY_UNLOAD = 155,
    CLR_READY_TO_RUN_ENTRY = 159,
    CLR_RUNTIME_START = 187, /* of the rundown's provider too */
    CLR_PER_HEAP_HISTORY = 204,
    CLR_GLOBAL_HEAP_HISTORY = 205,
    CLR_ASSEMBLY_LOAD_START = 290,
    CLR_ASSEMBLY_LOAD_STOP = 291,
    CLR_WAIT_START = 301,
    CLR_WAIT_STOP = 302,
    CLR_ALLOCATION_SAMPLE = 303,
};

enum {
    RUNDOWN_METHOD_AT_START = 143,
    RUNDOWN_METHOD_AT_END = 144,
    RUNDOWN_MODULE_AT_START = 153,
    RUNDOWN_MODULE_AT_END = 154,
    PRIVATE_BACKGROUND_MARKED = 15, /* BGC2ndNonConEnd */
    PRIVATE_MAIN_START = 88,
    SAMPLE_PROFILER_SAMPLE = 0,
    HOSTING_REQUEST_START = 3,
    HOSTING_REQUEST_STOP = 4,
};

/* Values of fields. */
enum {
    GC_INDUCED = 1,      /* a collection's Reason */
    ALLOCATED_SMALL = 0, /* AllocationKind */
    ALLOCATED_LARGE = 1,
    THREAD_SAMPLE_EXTERNAL = 1, /* Type */
    THREAD_SAMPLE_MANAGED = 2,
};

static inline bool event_is_of(const struct nettrace_type *type, const char *provider, uint32_t id)
{
    return type->event_id == id && strcmp(type->provider, provider) == 0;
}

/* Whether events of this type can mean anything to a decoder of counters. */
static inline bool counter_type_matters(const struct nettrace_type *type)
{
    return strcmp(type->name, "EventCounters") == 0 ||
           strcmp(type->provider, COUNTERS_METER_PROVIDER) == 0;
}

/* clang-format off */
#define CLR_ID(F) F(u16, ClrInstanceID)

#define GC_START_FIELDS(F, O) F(u32, Count) F(u32, Depth) F(u32, Reason) F(u32, Type)
DECODER(gc_start, GC_START_FIELDS)
#define GC_STOP_FIELDS(F, O) F(u32, Count)
DECODER(gc_stop, GC_STOP_FIELDS)
/* Of a suspension, and of GC/Triggered. */
#define GC_CAUSE_FIELDS(F, O) F(u32, Reason)
DECODER(gc_cause, GC_CAUSE_FIELDS)
#define HEAP_STATS_FIELDS(F, O) \
    F(u64, GenerationSize0) F(u64, TotalPromotedSize0) F(u64, GenerationSize1) \
    F(u64, TotalPromotedSize1) F(u64, GenerationSize2) F(u64, TotalPromotedSize2) \
    F(u64, GenerationSize3) F(u64, TotalPromotedSize3) F(u64, FinalizationPromotedSize) \
    F(u64, FinalizationPromotedCount) F(u32, PinnedObjectCount) F(u32, SinkBlockCount) \
    F(u32, GCHandleCount) CLR_ID(O) O(u64, GenerationSize4) O(u64, TotalPromotedSize4)
DECODER(heap_stats, HEAP_STATS_FIELDS)
#define GLOBAL_HISTORY_FIELDS(F, O) F(u64, FinalYoungestDesired) F(i32, NumHeaps)
DECODER(global_history, GLOBAL_HISTORY_FIELDS)
/* Count generations follow. */
#define HEAP_HISTORY_FIELDS(F, O) \
    CLR_ID(F) F(size, FreeListAllocated) F(size, FreeListRejected) F(size, EndOfSegAllocated) \
    F(size, CondemnedAllocated) F(size, PinnedAllocated) F(size, PinnedAllocatedAdvance) \
    F(u32, RunningFreeListEfficiency) F(u32, CondemnReasons0) F(u32, CondemnReasons1) \
    F(u32, CompactMechanisms) F(u32, ExpandMechanisms) F(u32, HeapIndex) F(size, ExtraGen0Commit) \
    F(n32, Count)
DECODER(heap_history, HEAP_HISTORY_FIELDS)
#define GENERATION_FIELDS(F, O) \
    F(size, SizeBefore) F(size, FreeListSpaceBefore) F(size, FreeObjSpaceBefore) \
    F(size, SizeAfter) F(size, FreeListSpaceAfter) F(size, FreeObjSpaceAfter) F(size, In) \
    F(size, PinnedSurv) F(size, NonePinnedSurv) F(size, NewAllocation)
DECODER(generation, GENERATION_FIELDS)
#define GENERATION_RANGE_FIELDS(F, O) \
    F(u8, Generation) F(ptr, RangeStart) F(u64, RangeUsedLength) F(u64, RangeReservedLength)
DECODER(generation_range, GENERATION_RANGE_FIELDS)

#define ALLOCATION_TICK_FIELDS(F, O) \
    F(u32, AllocationAmount) F(u32, AllocationKind) CLR_ID(O) O(u64, AllocationAmount64) \
    O(ptr, TypeID) O(text, TypeName)
DECODER(allocation_tick, ALLOCATION_TICK_FIELDS)
#define ALLOCATION_SAMPLE_FIELDS(F, O) \
    F(u32, AllocationKind) CLR_ID(F) F(ptr, TypeID) F(text, TypeName) F(ptr, Address) \
    F(u64, ObjectSize)
DECODER(allocation_sample, ALLOCATION_SAMPLE_FIELDS)

/* The heads of a heap walk's events, each of which Count items follow, and those items. */
#define BULK_TYPES_FIELDS(F, O) F(n32, Count) CLR_ID(F)
DECODER(bulk_types, BULK_TYPES_FIELDS)
#define BULK_STATICS_FIELDS(F, O) F(n32, Count) F(x64, AppDomainID) CLR_ID(F)
DECODER(bulk_statics, BULK_STATICS_FIELDS)
#define BULK_FIELDS(F, O) F(u32, Index) F(n32, Count) CLR_ID(F)
DECODER(bulk, BULK_FIELDS)
/* Its type parameters follow. */
#define BULK_TYPE_FIELDS(F, O) \
    F(x64, TypeID) F(x64, ModuleID) F(u32, TypeNameID) F(u32, Flags) F(u8, CorElementType) \
    F(text, Name) F(n32, TypeParameterCount)
DECODER(bulk_type, BULK_TYPE_FIELDS)
#define TYPE_PARAMETER_FIELDS(F, O) F(x64, TypeID)
DECODER(type_parameter, TYPE_PARAMETER_FIELDS)
/* TypeID is the object's, and not that of the field's class. */
#define BULK_STATIC_FIELDS(F, O) \
    F(x64, GCRootID) F(x64, ObjectID) F(x64, TypeID) F(u32, Flags) F(text, FieldName)
DECODER(bulk_static, BULK_STATIC_FIELDS)
#define BULK_ROOT_FIELDS(F, O) \
    F(ptr, RootedNodeAddress) F(u8, GCRootKind) F(u32, GCRootFlag) F(ptr, GCRootID)
DECODER(bulk_root, BULK_ROOT_FIELDS)
#define BULK_DEPENDENT_FIELDS(F, O) F(ptr, GCKeyNodeID) F(ptr, GCValueNodeID) F(ptr, GCRootID)
DECODER(bulk_dependent, BULK_DEPENDENT_FIELDS)
#define BULK_NODE_FIELDS(F, O) F(ptr, Address) F(u64, Size) F(x64, TypeID) F(u64, EdgeCount)
DECODER(bulk_node, BULK_NODE_FIELDS)
/* The runtime leaves the field's id 0. */
#define BULK_EDGE_FIELDS(F, O) F(ptr, Value) F(u32, ReferencingFieldID)
DECODER(bulk_edge, BULK_EDGE_FIELDS)

#define WORKERS_FIELDS(F, O) \
    F(u32, ActiveWorkerThreadCount) O(u32, RetiredWorkerThreadCount) CLR_ID(O)
DECODER(workers, WORKERS_FIELDS)
#define ADJUSTMENT_FIELDS(F, O) \
    F(f64, AverageThroughput) F(u32, NewWorkerThreadCount) F(u32, Reason)
DECODER(adjustment, ADJUSTMENT_FIELDS)
#define EXCEPTION_FIELDS(F, O) F(text, ExceptionType) F(text, ExceptionMessage)
DECODER(exception, EXCEPTION_FIELDS)
#define CONTENTION_START_FIELDS(F, O) \
    F(u8, ContentionFlags) CLR_ID(O) O(ptr, LockID) O(ptr, AssociatedObjectID) \
    O(u64, LockOwnerThreadID)
DECODER(contention_start, CONTENTION_START_FIELDS)
#define CONTENTION_STOP_FIELDS(F, O) F(u8, ContentionFlags) CLR_ID(O) O(f64, DurationNs)
DECODER(contention_stop, CONTENTION_STOP_FIELDS)

#define METHOD_NAMES_FIELDS(F) F(text, MethodNamespace) F(text, MethodName) F(text, MethodSignature)
#define METHOD_FIELDS(F, O) \
    F(x64, MethodID) F(x64, ModuleID) F(x64, MethodStartAddress) F(u32, MethodSize) \
    F(u32, MethodToken) F(u32, MethodFlags)
DECODER(method, METHOD_FIELDS)
#define NAMED_METHOD_FIELDS(F, O) METHOD_FIELDS(F, O) METHOD_NAMES_FIELDS(F)
DECODER(named_method, NAMED_METHOD_FIELDS)
#define JITTING_FIELDS(F, O) \
    F(x64, MethodID) F(x64, ModuleID) F(u32, MethodToken) F(u32, MethodILSize) \
    METHOD_NAMES_FIELDS(O)
DECODER(jitting, JITTING_FIELDS)
#define ENTRY_POINT_FIELDS(F, O) F(x64, MethodID) METHOD_NAMES_FIELDS(F) F(x64, EntryPoint)
DECODER(entry_point, ENTRY_POINT_FIELDS)
#define MODULE_FIELDS(F, O) \
    F(x64, ModuleID) F(x64, AssemblyID) F(u32, ModuleFlags) F(u32, Reserved1) \
    F(text, ModuleILPath)
DECODER(module, MODULE_FIELDS)
#define ASSEMBLY_REQUEST_FIELDS(F, O) CLR_ID(F) F(text, AssemblyName)
DECODER(assembly_request, ASSEMBLY_REQUEST_FIELDS)
#define RUNTIME_START_FIELDS(F, O) \
    CLR_ID(F) F(u16, Sku) F(u16, BclMajorVersion) F(u16, BclMinorVersion) F(u16, BclBuildNumber) \
    F(u16, BclQfeNumber) F(u16, VMMajorVersion) F(u16, VMMinorVersion) F(u16, VMBuildNumber) \
    F(u16, VMQfeNumber) F(u32, StartupFlags) F(u8, StartupMode) F(text, CommandLine)
DECODER(runtime_start, RUNTIME_START_FIELDS)

#define THREAD_SAMPLE_FIELDS(F, O) F(u32, Type)
DECODER(thread_sample, THREAD_SAMPLE_FIELDS)
#define PROCESS_INFO_FIELDS(F, O) F(text, CommandLine)
DECODER(process_info, PROCESS_INFO_FIELDS)
#define REQUEST_START_FIELDS(F, O) F(text, method) F(text, path)
DECODER(request_start, REQUEST_START_FIELDS)
/* clang-format on */

/* The runtime samples each allocated byte with a chance of one in this many. */
#define BYTES_PER_ALLOCATION_SAMPLE 102400

/* An object stands for its size, divided by the chance that one of its bytes was sampled. */
static inline uint64_t allocation_sample_bytes(uint64_t size)
{
    /* size / (1 - exp(-x)), without libm, which a host may lack: a series for x / 256, squared. */
    double x = (double)size / BYTES_PER_ALLOCATION_SAMPLE / 256;
    if (size == 0 || x > 0.1)
        return size;
    double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));
    for (int doubled = 0; doubled < 8; doubled++)
        chance *= 2 - chance;
    return (uint64_t)((double)size / chance + 0.5);
}

/* Of either event that weighs allocations. `is_large` tells the large object heap. */
static inline struct event_text decode_allocated_type(const struct nettrace_event *event,
                                                      bool *is_large)
{
    if (event->type->event_id == CLR_ALLOCATION_TICK) {
        struct allocation_tick_fields tick = decode_allocation_tick(event);
        *is_large = tick.AllocationKind == ALLOCATED_LARGE;
        return tick.TypeName;
    }
    struct allocation_sample_fields sample = decode_allocation_sample(event);
    *is_large = sample.AllocationKind == ALLOCATED_LARGE;
    return sample.TypeName;
}
