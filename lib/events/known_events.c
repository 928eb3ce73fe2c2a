#include "lib/events/known_events.h"

#include <string.h>

#include "lib/base/macros.h"
#include "lib/events/place_fields.h"
#include "lib/events/runtime_events.h"
#include "lib/events/selftrace_events.h"
#include "lib/events/universal_events.h"

/* Most events have no role. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* Fields that several events share. Each starts with a space, so that it can follow any other. */
#define CLR " ClrInstanceID:u16"
#define METHOD NOTATION(METHOD_FIELDS) CLR " ReJITID:u64"
#define NAMED_METHOD NOTATION(NAMED_METHOD_FIELDS) CLR " ReJITID:u64"
#define IL_MAP                                                                                     \
    " MethodID:x64 ReJITID:u64 MethodExtent:u8 CountOfMapEntries:n16 ILOffsets:[i32] "             \
    "NativeOffsets:[u32]" CLR " ILVersionID:u64"
#define MODULE                                                                                     \
    NOTATION(MODULE_FIELDS)                                                                        \
    " ModuleNativePath" CLR                                                                        \
    " ManagedPdbSignature:guid ManagedPdbAge:u32 ManagedPdbBuildPath NativePdbSignature:guid "     \
    "NativePdbAge:u32 NativePdbBuildPath NativeBuildId"
#define DOMAIN_MODULE                                                                              \
    " ModuleID:x64 AssemblyID:x64 AppDomainID:x64 ModuleFlags:u32 Reserved1:u32 ModuleILPath "     \
    "ModuleNativePath" CLR
#define ASSEMBLY                                                                                   \
    " AssemblyID:x64 AppDomainID:x64 BindingID:x64 AssemblyFlags:u32 "                             \
    "FullyQualifiedAssemblyName" CLR
#define APP_DOMAIN " AppDomainID:x64 AppDomainFlags:u32 AppDomainName AppDomainIndex:u32" CLR
#define THREAD                                                                                     \
    " ManagedThreadID:x64 AppDomainID:x64 Flags:u32 ManagedThreadIndex:u32 OSThreadID:u32" CLR
#define RUNTIME NOTATION(RUNTIME_START_FIELDS) " ComObjectGuid:guid RuntimeDllPath"
#define WORKERS NOTATION(WORKERS_FIELDS)
#define IO_THREADS " IOThreadCount:u32 RetiredIOThreads:u32" CLR
#define SAMPLED_OBJECT                                                                             \
    " Address:ptr TypeID:ptr ObjectCountForTypeSample:u32 TotalSizeForTypeSample:u64" CLR
#define HANDLER " EntryEIP:x64 MethodID:x64 MethodName" CLR
#define COMPILING                                                                                  \
    " MethodBeingCompiledNamespace MethodBeingCompiledName MethodBeingCompiledNameSignature"
#define INLINING                                                                                   \
    " InlinerNamespace InlinerName InlinerNameSignature InlineeNamespace InlineeName "             \
    "InlineeNameSignature"
#define TAIL_CALL                                                                                  \
    " CallerNamespace CallerName CallerNameSignature CalleeNamespace CalleeName "                  \
    "CalleeNameSignature TailPrefix:bool"
#define INTEROP                                                                                    \
    " ManagedInteropMethodToken:u32 ManagedInteropMethodNamespace ManagedInteropMethodName "       \
    "ManagedInteropMethodSignature"
#define ASSEMBLY_REQUEST                                                                           \
    NOTATION(ASSEMBLY_REQUEST_FIELDS)                                                              \
    " AssemblyPath RequestingAssembly AssemblyLoadContext "                                        \
    "RequestingAssemblyLoadContext"
#define VALUES(FIELDS) " Values:[{" NOTATION(FIELDS) "}]"
#define BULK NOTATION(BULK_FIELDS)
#define LOAD_RESULT " ResultAssemblyName ResultAssemblyPath"

static const struct known_event runtime[] = {
    {CLR_GC_START, "GC/Start", NOTATION(GC_START_FIELDS) CLR " ClientSequenceNumber:u64",
     ROLE_GC_START},
    {CLR_GC_STOP, "GC/Stop", NOTATION(GC_STOP_FIELDS) " Depth:u32" CLR, ROLE_GC_STOP},
    /* With it, the thread that began a background collection goes on. */
    {CLR_RESTART_STOP, "GC/RestartEEStop", CLR, ROLE_GC_STOP},
    {CLR_HEAP_STATS, "GC/HeapStats", NOTATION(HEAP_STATS_FIELDS)},
    {5, "GC/CreateSegment", "Address:x64 Size:u64 Type:u32" CLR},
    {6, "GC/FreeSegment", "Address:x64" CLR},
    {7, "GC/RestartEEStart", CLR},
    {8, "GC/SuspendEEStop", CLR},
    {CLR_SUSPEND_START, "GC/SuspendEEStart", NOTATION(GC_CAUSE_FIELDS) " Count:i32" CLR},
    {CLR_ALLOCATION_TICK, "GC/AllocationTick",
     NOTATION(ALLOCATION_TICK_FIELDS) " HeapIndex:u32 Address:ptr ObjectSize:u64",
     ROLE_ALLOCATION_TICK},
    {11, "GC/CreateConcurrentThread", CLR},
    {12, "GC/TerminateConcurrentThread", CLR},
    {13, "GC/FinalizersStop", "Count:u32" CLR},
    {14, "GC/FinalizersStart", CLR},
    {CLR_BULK_TYPES, "Type/BulkType",
     NOTATION(BULK_TYPES_FIELDS) " Values:[{" NOTATION(BULK_TYPE_FIELDS) " TypeParameters:[x64]}]"},
    {CLR_BULK_ROOTS, "GC/BulkRootEdge", BULK VALUES(BULK_ROOT_FIELDS)},
    {CLR_BULK_DEPENDENTS, "GC/BulkRootConditionalWeakTableElementEdge",
     BULK VALUES(BULK_DEPENDENT_FIELDS)},
    {CLR_BULK_NODES, "GC/BulkNode", BULK VALUES(BULK_NODE_FIELDS)},
    {CLR_BULK_EDGES, "GC/BulkEdge", BULK VALUES(BULK_EDGE_FIELDS)},
    {CLR_SAMPLED_OBJECT_HIGH, "GC/SampledObjectAllocation", SAMPLED_OBJECT},
    {21, "GC/BulkSurvivingObjectRanges", BULK " Values:[{RangeBase:ptr RangeLength:u64}]"},
    {22, "GC/BulkMovedObjectRanges",
     BULK " Values:[{OldRangeBase:ptr NewRangeBase:ptr RangeLength:u64}]"},
    {23, "GC/GenerationRange",
     "Generation:u8 RangeStart:ptr RangeUsedLength:u64 RangeReservedLength:u64" CLR},
    {29, "GC/FinalizeObject", "TypeID:ptr ObjectID:ptr" CLR},
    {30, "GC/SetGCHandle", "HandleID:ptr ObjectID:ptr Kind:u32 Generation:u32 AppDomainID:x64" CLR},
    {31, "GC/DestroyGCHandle", "HandleID:ptr" CLR},
    {CLR_SAMPLED_OBJECT_LOW, "GC/SampledObjectAllocation", SAMPLED_OBJECT},
    {33, "GC/PinObjectAtGCTime", "HandleID:ptr ObjectID:ptr ObjectSize:u64 TypeName" CLR},
    {CLR_GC_TRIGGERED, "GC/Triggered", NOTATION(GC_CAUSE_FIELDS) CLR},
    {CLR_BULK_STATICS, "GC/BulkRootStaticVar",
     NOTATION(BULK_STATICS_FIELDS) VALUES(BULK_STATIC_FIELDS)},
    {39, "GC/Dynamic", "Name DataSize:n32 Data:[u8]" CLR},
    {44, "IOThreadCreation/Start", IO_THREADS},
    {45, "IOThreadCreation/Stop", IO_THREADS},
    {46, "IOThreadRetirement/Start", IO_THREADS},
    {47, "IOThreadRetirement/Stop", IO_THREADS},
    {CLR_WORKER_START, "ThreadPoolWorkerThread/Start", WORKERS},
    {CLR_WORKER_STOP, "ThreadPoolWorkerThread/Stop", WORKERS},
    {52, "ThreadPoolWorkerThreadRetirement/Start", WORKERS},
    {53, "ThreadPoolWorkerThreadRetirement/Stop", WORKERS},
    {54, "ThreadPoolWorkerThreadAdjustment/Sample", "Throughput:f64" CLR},
    {CLR_WORKER_ADJUSTMENT, "ThreadPoolWorkerThreadAdjustment/Adjustment",
     NOTATION(ADJUSTMENT_FIELDS) CLR},
    {56, "ThreadPoolWorkerThreadAdjustment/Stats",
     "Duration:f64 Throughput:f64 ThreadWave:f64 ThroughputWave:f64 ThroughputErrorEstimate:f64 "
     "AverageThroughputErrorEstimate:f64 ThroughputRatio:f64 Confidence:f64 NewControlSetting:f64 "
     "NewThreadWaveMagnitude:u16" CLR},
    {CLR_WORKER_WAIT, "ThreadPoolWorkerThread/Wait", WORKERS},
    {58, "YieldProcessorMeasurement", CLR " NsPerYield:f64 EstablishedNsPerYield:f64"},
    {59, "ThreadPoolMinMaxThreads",
     "MinWorkerThreads:u16 MaxWorkerThreads:u16 MinIOCompletionThreads:u16 "
     "MaxIOCompletionThreads:u16" CLR},
    {60, "ThreadPoolWorkingThreadCount/Start", "Count:u32" CLR},
    {61, "ThreadPool/Enqueue", "WorkID:ptr" CLR},
    {62, "ThreadPool/Dequeue", "WorkID:ptr" CLR},
    {63, "ThreadPool/IOEnqueue", "NativeOverlapped:ptr Overlapped:ptr MultiDequeues:bool" CLR},
    {64, "ThreadPool/IODequeue", "NativeOverlapped:ptr Overlapped:ptr" CLR},
    {65, "ThreadPool/IOPack", "NativeOverlapped:ptr Overlapped:ptr" CLR},
    {70, "Thread/Creating", "ID:ptr" CLR},
    {71, "Thread/Running", "ID:ptr" CLR},
    {72, "Method/MethodDetails",
     "MethodID:x64 TypeID:x64 MethodToken:u32 TypeParameterCount:n32 LoaderModuleID:x64 "
     "TypeParameters:[x64]"},
    {73, "TypeLoad/Start", "TypeLoadStartID:u32" CLR},
    {74, "TypeLoad/Stop", "TypeLoadStartID:u32" CLR " LoadLevel:u16 TypeID:x64 TypeName"},
    {CLR_EXCEPTION, "Exception/Start",
     NOTATION(EXCEPTION_FIELDS) " ExceptionEIP:ptr ExceptionHRESULT:u32 ExceptionFlags:u16" CLR,
     ROLE_EXCEPTION},
    {CLR_CONTENTION_START, "Contention/Start", NOTATION(CONTENTION_START_FIELDS),
     ROLE_CONTENTION_START},
    {83, "AppDomainResourceManagement/MemAllocated", "AppDomainID:x64 Allocated:u64" CLR},
    {84, "AppDomainResourceManagement/MemSurvived",
     "AppDomainID:x64 Survived:u64 ProcessSurvived:u64" CLR},
    {85, "AppDomainResourceManagement/ThreadCreated", THREAD},
    {86, "AppDomainResourceManagement/ThreadTerminated", "ManagedThreadID:x64 AppDomainID:x64" CLR},
    {87, "AppDomainResourceManagement/DomainEnter", "ManagedThreadID:x64 AppDomainID:x64" CLR},
    {88, "ILStub/StubGenerated",
     CLR " ModuleID:x64 StubMethodID:x64 StubFlags:u32" INTEROP
         " NativeMethodSignature StubMethodSignature StubMethodILCode"},
    {89, "ILStub/StubCacheHit", CLR " ModuleID:x64 StubMethodID:x64" INTEROP},
    {90, "Contention/LockCreated", "LockID:ptr AssociatedObjectID:ptr" CLR},
    {CLR_CONTENTION_STOP, "Contention/Stop", NOTATION(CONTENTION_STOP_FIELDS),
     ROLE_CONTENTION_STOP},
    {CLR_METHOD_LOAD, "Method/Load", METHOD},
    {142, "Method/Unload", METHOD, ROLE_NAMELESS_UNLOAD},
    {CLR_METHOD_LOAD_VERBOSE, "Method/LoadVerbose", NAMED_METHOD, ROLE_METHOD},
    {CLR_METHOD_UNLOAD_VERBOSE, "Method/UnloadVerbose", NAMED_METHOD, ROLE_METHOD_UNLOAD},
    {CLR_JITTING_STARTED, "Method/JittingStarted", NOTATION(JITTING_FIELDS) CLR},
    {146, "Method/MemoryAllocatedForJitCode",
     "MethodID:x64 ModuleID:x64 JitHotCodeRequestSize:u64 JitRODataRequestSize:u64 "
     "AllocatedSizeForJitCode:u64 JitAllocFlag:u32" CLR},
    {151, "Loader/DomainModuleLoad", DOMAIN_MODULE},
    {CLR_MODULE_LOAD, "Loader/ModuleLoad", MODULE, ROLE_MODULE},
    {CLR_MODULE_UNLOAD, "Loader/ModuleUnload", MODULE, ROLE_MODULE},
    {CLR_ASSEMBLY_LOAD, "Loader/AssemblyLoad", ASSEMBLY},
    {CLR_ASSEMBLY_UNLOAD, "Loader/AssemblyUnload", ASSEMBLY},
    {156, "Loader/AppDomainLoad", APP_DOMAIN},
    {157, "Loader/AppDomainUnload", APP_DOMAIN},
    {CLR_READY_TO_RUN_ENTRY, "Method/R2RGetEntryPoint", NOTATION(ENTRY_POINT_FIELDS) CLR},
    {160, "Method/R2RGetEntryPointStart", "MethodID:x64" CLR},
    {185, "Method/InliningSucceeded", COMPILING INLINING CLR},
    {CLR_RUNTIME_START, "Runtime/Start", RUNTIME},
    {188, "Method/TailCallSucceeded", COMPILING TAIL_CALL " TailCallType:u32" CLR},
    {190, "Method/ILToNativeMap", IL_MAP},
    {191, "Method/TailCallFailed", COMPILING TAIL_CALL " FailReason" CLR},
    {192, "Method/InliningFailed", COMPILING INLINING " FailAlways:bool FailReason" CLR},
    {200, "GC/IncreaseMemoryPressure", "BytesAllocated:u64" CLR},
    {201, "GC/DecreaseMemoryPressure", "BytesFreed:u64" CLR},
    {202, "GC/MarkWithType", "HeapNum:u32" CLR " Type:u32 Promoted:u64"},
    {203, "GC/Join", "Heap:i32 JoinTime:u32 JoinType:u32" CLR " JoinID:i32"},
    {CLR_PER_HEAP_HISTORY, "GC/PerHeapHistory",
     NOTATION(HEAP_HISTORY_FIELDS) VALUES(GENERATION_FIELDS)},
    {CLR_GLOBAL_HEAP_HISTORY, "GC/GlobalHeapHistory",
     NOTATION(GLOBAL_HISTORY_FIELDS) " CondemnedGeneration:u32 Gen0ReductionCount:u32 Reason:u32 "
                                     "GlobalMechanisms:u32" CLR
                                     " PauseMode:u32 MemoryPressure:u32 CondemnReasons0:u32 "
                                     "CondemnReasons1:u32 Count:n32 Times:[u32]"},
    {206, "GC/GenAwareBegin", "Count:u32" CLR},
    {207, "GC/GenAwareEnd", "Count:u32" CLR},
    {208, "GC/LOHCompact", CLR " Count:u16"},
    {209, "GC/FitBucketInfo",
     CLR " BucketKind:u16 TotalSize:u64 Count:n16 Values:[{Index:u32 Count:u32 Size:size}]"},
    {250, "ExceptionCatch/Start", HANDLER},
    {251, "ExceptionCatch/Stop", ""},
    {252, "ExceptionFinally/Start", HANDLER},
    {253, "ExceptionFinally/Stop", ""},
    {254, "ExceptionFilter/Start", HANDLER},
    {255, "ExceptionFilter/Stop", ""},
    {256, "Exception/Stop", ""},
    {280, "TieredCompilation/Settings", CLR " Flags:u32"},
    {281, "TieredCompilation/Pause", CLR},
    {282, "TieredCompilation/Resume", CLR " NewMethodCount:u32"},
    {283, "TieredCompilation/BackgroundJitStart", CLR " PendingMethodCount:u32"},
    {284, "TieredCompilation/BackgroundJitStop",
     CLR " PendingMethodCount:u32 JittedMethodCount:u32"},
    {CLR_ASSEMBLY_LOAD_START, "AssemblyLoader/Start", ASSEMBLY_REQUEST},
    {CLR_ASSEMBLY_LOAD_STOP, "AssemblyLoader/Stop",
     ASSEMBLY_REQUEST " Success:bool" LOAD_RESULT " Cached:bool"},
    {292, "AssemblyLoader/ResolutionAttempted",
     CLR " AssemblyName Stage:u16 AssemblyLoadContext Result:u16" LOAD_RESULT " ErrorMessage"},
    {293, "AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked",
     CLR " AssemblyName HandlerName AssemblyLoadContext" LOAD_RESULT},
    {294, "AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked",
     CLR " AssemblyName HandlerName" LOAD_RESULT},
    {295, "AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked",
     CLR " AssemblyName IsTrackedLoad:bool RequestingAssemblyPath ComputedRequestedAssemblyPath"},
    {296, "AssemblyLoader/KnownPathProbed", CLR " FilePath PathSource:u16 Result:i32"},
    {297, "JitInstrumentationData/InstrumentationData",
     CLR " MethodFlags:u32 DataSize:n32 MethodID:x64 Data:[u8]"},
    {298, "JitInstrumentationDataVerbose/InstrumentationData",
     CLR " MethodFlags:u32 DataSize:u32 MethodID:x64"},
    {300, "ExecutionCheckpoint/ExecutionCheckpoint", CLR " CheckpointName CheckpointTimestamp:i64"},
    {CLR_WAIT_START, "WaitHandleWait/Start", "WaitSource:u8 AssociatedObjectID:ptr" CLR},
    {CLR_WAIT_STOP, "WaitHandleWait/Stop", CLR},
    {303, "AllocationSampling/AllocationSampled",
     NOTATION(ALLOCATION_SAMPLE_FIELDS) " SampledByteOffset:u64", ROLE_ALLOCATION_SAMPLE},
};

static const struct known_event rundown[] = {
    {10, "GC/SettingsRundown",
     "HardLimit:u64 LOHThreshold:u64 PhysicalMemoryConfig:u64 Gen0MinBudgetConfig:u64 "
     "Gen0MaxBudgetConfig:u64 HighMemPercentConfig:u32 BitSettings:u32" CLR},
    {141, "Method/DCStart", METHOD},
    {142, "Method/DCStop", METHOD},
    {RUNDOWN_METHOD_AT_START, "Method/DCStartVerbose", NAMED_METHOD, ROLE_METHOD},
    {RUNDOWN_METHOD_AT_END, "Method/DCStopVerbose", NAMED_METHOD, ROLE_METHOD},
    {145, "Method/DCStartComplete", CLR},
    {146, "Method/DCStopComplete", CLR},
    {147, "Method/DCStartInit", CLR},
    {148, "Method/DCStopInit", CLR},
    {149, "Method/ILToNativeMapDCStart", IL_MAP},
    {150, "Method/ILToNativeMapDCStop", IL_MAP},
    {151, "Loader/DomainModuleDCStart", DOMAIN_MODULE},
    {152, "Loader/DomainModuleDCStop", DOMAIN_MODULE},
    {RUNDOWN_MODULE_AT_START, "Loader/ModuleDCStart", MODULE, ROLE_MODULE},
    {RUNDOWN_MODULE_AT_END, "Loader/ModuleDCStop", MODULE, ROLE_MODULE},
    {155, "Loader/AssemblyDCStart", ASSEMBLY},
    {156, "Loader/AssemblyDCStop", ASSEMBLY},
    {157, "Loader/AppDomainDCStart", APP_DOMAIN},
    {158, "Loader/AppDomainDCStop", APP_DOMAIN},
    {159, "Loader/ThreadDCStop", THREAD},
    {CLR_RUNTIME_START, "Runtime/Start", RUNTIME},
    {280, "TieredCompilationRundown/SettingsDCStart", CLR " Flags:u32"},
    {300, "ExecutionCheckpointRundown/ExecutionCheckpointDCEnd",
     CLR " CheckpointName CheckpointTimestamp:i64"},
};

static const struct known_event runtime_private[] = {
    {199, "GC/PinPlugAtGCTime", "PlugStart:ptr PlugEnd:ptr GapBeforeSize:size" CLR},
};

static const struct known_event sample_profiler[] = {
    {SAMPLE_PROFILER_SAMPLE, "Thread/Sample", NOTATION(THREAD_SAMPLE_FIELDS), ROLE_THREAD_SAMPLE},
};

static const struct known_event event_pipe[] = {
    {1, "ProcessInfo", NULL, ROLE_PROCESS_INFO},
};

static const struct known_event universal_system[] = {
    {SYSTEM_EXISTING_PROCESS, "ExistingProcess",
     NOTATION(SYSTEM_PROCESS_FIELDS) " NamespaceName:utf8", ROLE_PROCESS_NAME},
    {SYSTEM_PROCESS_CREATE, "ProcessCreate", NOTATION(SYSTEM_PROCESS_FIELDS) " NamespaceName:utf8",
     ROLE_PROCESS_NAME},
    {SYSTEM_PROCESS_EXIT, "ProcessExit", ""},
    {SYSTEM_MAPPING, "ProcessMapping", NOTATION(MAPPING_FIELDS), ROLE_MAPPING},
    {SYSTEM_SYMBOL, "ProcessSymbol", NOTATION(SYMBOL_FIELDS), ROLE_SYMBOL},
    {SYSTEM_MAPPING_METADATA, "ProcessMappingMetadata",
     NOTATION(MAPPING_METADATA_FIELDS) " VersionMetadata:utf8", ROLE_MAPPING_METADATA},
};

static const struct known_event selftrace[] = {
    {SELFTRACE_EVENT_CHUNK, "Chunk", NULL, ROLE_CHUNK},
    {SELFTRACE_EVENT_LOSS, "Loss", NULL, ROLE_LOSS},
    {SELFTRACE_EVENT_NOTE, "Note", NULL, ROLE_NOTE},
    {SELFTRACE_EVENT_END, "End", NULL, ROLE_END},
    {SELFTRACE_EVENT_USAGE, "Usage", NULL, ROLE_USAGE},
    {SELFTRACE_EVENT_THREAD_NAME, "ThreadName", NULL, ROLE_THREAD_NAME},
    {SELFTRACE_EVENT_THREAD_STATE, "ThreadState", NULL, ROLE_THREAD_STATE},
    {SELFTRACE_EVENT_PERF_SAMPLE, "PerfSample", NULL, ROLE_PERF_SAMPLE},
    {SELFTRACE_EVENT_THREAD_LABELS, "ThreadLabels", NULL, ROLE_THREAD_LABELS},
    {SELFTRACE_EVENT_MARK, "Mark", NULL, ROLE_MARK},
    {SELFTRACE_EVENT_TRIGGER, "Trigger", NULL, ROLE_TRIGGER},
    {SELFTRACE_EVENT_CONTAINER, "Container", NULL, ROLE_CONTAINER},
    {SELFTRACE_EVENT_THROWN, "Thrown", NULL, ROLE_THROWN},
    {SELFTRACE_EVENT_ASSEMBLY, "Assembly", NULL, ROLE_ASSEMBLY},
    {SELFTRACE_EVENT_CONTEXT, "Context", NULL, ROLE_CONTEXT},
    {SELFTRACE_EVENT_PLACE, "Place",
     NOTATION(PLACE_FIELDS) " Methods:[{" NOTATION(INLINED_FIELDS) "}]", ROLE_PLACE},
    {SELFTRACE_EVENT_PDB, "Pdb", NULL, ROLE_PDB},
    {SELFTRACE_EVENT_SOURCE_FILE, "SourceFile", NULL, ROLE_SOURCE_FILE},
    {SELFTRACE_EVENT_LINE, "Line", NULL, ROLE_LINE},
    {SELFTRACE_EVENT_LIVE_READING, "LiveReading", NULL, ROLE_LIVE},
    {SELFTRACE_EVENT_LIVE_SITE, "LiveSite", NULL, ROLE_LIVE},
    {SELFTRACE_EVENT_LIVE_BLOCK, "LiveBlock", NULL, ROLE_LIVE},
    {SELFTRACE_EVENT_NATIVE_ALLOCATION, "NativeAllocation", NULL, ROLE_NATIVE_ALLOCATION},
};

const struct known_provider known_providers[] = {
    {RUNTIME_PROVIDER, runtime, COUNT_OF(runtime)},
    {RUNDOWN_PROVIDER, rundown, COUNT_OF(rundown)},
    {PRIVATE_PROVIDER, runtime_private, COUNT_OF(runtime_private)},
    {SAMPLE_PROFILER_PROVIDER, sample_profiler, COUNT_OF(sample_profiler)},
    {"Microsoft-DotNETCore-EventPipe", event_pipe, COUNT_OF(event_pipe)},
    {UNIVERSAL_SYSTEM_PROVIDER, universal_system, COUNT_OF(universal_system)},
    {SELFTRACE_PROVIDER, selftrace, COUNT_OF(selftrace)},
};
const size_t known_provider_count = COUNT_OF(known_providers);

/* Its provider gives its events stable names, and no stable ids. */
static const struct known_event universal_events[] = {
    {0, "cpu", NOTATION(CPU_SAMPLE_FIELDS) " Label:var", ROLE_CPU_SAMPLE},
    {0, "cswitch", NULL, ROLE_CONTEXT_SWITCH},
};

const struct known_event *known_event_find(const char *provider, uint32_t id, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(universal_events); i++) {
        if (!strcmp(provider, UNIVERSAL_EVENTS_PROVIDER) && !strcmp(name, universal_events[i].name))
            return &universal_events[i];
    }
    for (size_t i = 0; i < known_provider_count; i++) {
        const struct known_provider *known = &known_providers[i];
        if (strcmp(provider, known->name) != 0)
            continue;
        for (size_t j = 0; j < known->event_count; j++) {
            if (known->events[j].id == id)
                return &known->events[j];
        }
    }
    return NULL;
}
