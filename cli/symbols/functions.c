#include "cli/symbols/functions.h"

#include "lib/base/ascii.h"

const char *const code_kind_names[CODE_KIND_COUNT] = {"user", "package", "framework", "jit",
                                                      "gc",   "native",  "kernel",    "marker"};

/* Every list holds the starts of names. */

static const char *const framework_modules[] = {"System.",
                                                "Microsoft.",
                                                "mscorlib",
                                                "netstandard",
                                                "Anonymously Hosted DynamicMethods",
                                                "DynamicProxyGenAssembly",
                                                NULL};
/* For want of a deps.json: the packages that services most often spend their time in. */
static const char *const package_modules[] = {"AWSSDK.",
                                              "Autofac",
                                              "AutoMapper",
                                              "Azure.",
                                              "BouncyCastle",
                                              "Castle.",
                                              "Confluent.",
                                              "Dapper",
                                              "Datadog.",
                                              "FSharp.Core",
                                              "FluentValidation",
                                              "Google.",
                                              "Grpc.",
                                              "Hangfire.",
                                              "MassTransit",
                                              "MediatR",
                                              "MessagePack",
                                              "Microsoft.ApplicationInsights",
                                              "Microsoft.Azure.",
                                              "Microsoft.Data.",
                                              "Microsoft.EntityFrameworkCore",
                                              "Microsoft.Identity",
                                              "MongoDB.",
                                              "MySql",
                                              "NHibernate",
                                              "NLog",
                                              "Newtonsoft.",
                                              "Npgsql",
                                              "OpenTelemetry",
                                              "Polly",
                                              "Quartz",
                                              "RabbitMQ.",
                                              "Serilog",
                                              "SixLabors.",
                                              "StackExchange.",
                                              "Swashbuckle.",
                                              "YamlDotNet",
                                              "log4net",
                                              "protobuf-net",
                                              NULL};
static const char *const framework_names[] = {"System.", "Microsoft.", "Interop.", "Internal.",
                                              NULL};
static const char *const stubs[] = {"dynamicClass.IL_STUB_", "ILStubClass.", NULL};

static const char *const system_modules[] = {"libc.so",    "libc-2.",      "libpthread", "ld-linux",
                                             "ld-musl",    "libstdc++",    "libgcc_s",   "[vdso]",
                                             "linux-vdso", "libselftrace", NULL};
static const char *const runtime_modules[] = {"libcoreclr", "libclrgc", "libSystem.Native", NULL};
static const char *const collector_names[] = {"WKS::", "SVR::", NULL};

static const char *const hosting_modules[] = {"libhostfxr", "libhostpolicy", NULL};
static const char *const unwinder_names[] = {"__cxa_throw", "__cxa_rethrow", "_Unwind_",
                                             "__gxx_personality", NULL};

static const char *const dispatch_names[] = {"System.Runtime.EH.",
                                             "System.Runtime.StackFrameIterator.",
                                             "System.Runtime.ExceptionServices.InternalCalls.",
                                             "IL_Throw",
                                             "IL_Rethrow",
                                             "DispatchManagedException",
                                             "ProcessCLRException",
                                             NULL};
static const char *const thread_start_names[] = {
    "System.Threading.Thread.StartCallback", "System.Threading.Thread.StartHelper.",
    "System.Threading.ExecutionContext.RunInternal", "System.Environment.CallEntryPoint", NULL};
static const char *const spin_names[] = {"sched_yield",
                                         "System.Threading.LowLevelSpinWaiter.",
                                         "System.Threading.SpinWait.",
                                         "System.Threading.SpinLock.",
                                         "System.Threading.Thread.SpinWait",
                                         "System.Threading.Thread.LongSpinWait",
                                         "System.Threading.Thread.Yield",
                                         "ThreadNative_SpinWait",
                                         NULL};

static const char *const plumbing[] = {
    "System.Runtime.EH.",
    "System.Runtime.StackFrameIterator.",
    "System.Runtime.ExceptionServices.",
    "System.Runtime.CompilerServices.TaskAwaiter",
    "System.Runtime.CompilerServices.ConfiguredTaskAwaitable",
    "System.Runtime.CompilerServices.AsyncHelpers.Alloc",
    "System.Runtime.CompilerServices.RuntimeHelpers.",
    "System.Runtime.CompilerServices.CastHelpers.Box",
    "System.RuntimeTypeHandle.InternalAlloc",
    "System.ThrowHelper.",
    "System.GC.Allocate",
    "System.String.FastAllocateString",
    "System.Threading.Monitor.",
    "System.Threading.Lock.",
    "System.Threading.ObjectHeader.",
    "System.Diagnostics.Tracing.",
    NULL,
};

static const char *const waits[] = {
    "Interop.",
    "System.Threading.WaitHandle.",
    "System.Threading.WaitSubsystem.",
    "System.Threading.LowLevelMonitor.",
    "System.Threading.LowLevelSpinWaiter.",
    "System.Threading.LowLevelThreadBlocker.",
    "System.Threading.LowLevelFutex.",
    "System.Threading.Thread.PollGC",
    "System.Threading.Monitor.Wait",
    "System.Threading.Monitor.ObjWait",
    "System.Threading.Condition.Wait",
    "System.Threading.Thread.Sleep",
    "System.Threading.Thread.UninterruptibleSleep",
    "System.Threading.ManualResetEventSlim.Wait",
    NULL,
};

static const char *const loops_for_work[] = {
    "System.Threading.LowLevelLifoSemaphore.",
    "System.Threading.PortableThreadPool.WorkerThread.WorkerThreadStart",
    "System.Threading.PortableThreadPool.GateThread.GateThreadStart",
    "System.Threading.PortableThreadPool.WaitThread.WaitThreadStart",
    "System.Threading.TimerQueue.TimerThread",
    "System.Net.Sockets.SocketAsyncEngine.EventLoop",
    "System.Net.TimerThread.ThreadProc",
    "System.IO.FileSystemWatcher.RunningInstance.",
    "System.IO.FileSystemWatcher.INotify.",
    "System.Diagnostics.Tracing.CounterGroup.PollForValues",
    "System.Diagnostics.Tracing.EventPipeEventDispatcher.",
    "System.Diagnostics.Metrics.AggregationManager.CollectWorker",
    "Microsoft.Extensions.Logging.Console.ConsoleLoggerProcessor.TryDequeue",
    "Microsoft.Extensions.Logging.Console.ConsoleLoggerProcessor.ProcessLogQueue",
    "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Infrastructure.Heartbeat.TimerLoop",
    NULL,
};

static const char *const dispatcher_parts[] = {
    "Middleware.Invoke", "MiddlewareImpl.Invoke",          "ResourceInvoker.",
    "ActionInvoker.",    "RequestDelegateFactory.Execute", NULL};

static bool is_dispatcher(const char *name)
{
    if (!has_prefix(name, "Microsoft.AspNetCore."))
        return false;
    const char *const *part = dispatcher_parts;
    while (*part && !strstr(name, *part))
        part++;
    return *part != NULL;
}

static bool is_among(const char *text, const char *const *starts)
{
    while (*starts && !has_prefix(text, *starts))
        starts++;
    return *starts != NULL;
}

static enum selftrace_owner owner_by_name(const char *module, const char *name)
{
    if (is_among(module, package_modules))
        return SELFTRACE_OWNER_PACKAGE;
    bool framework = is_among(module, framework_modules) ||
                     (module[0] == '[' && is_among(name, framework_names));
    return framework ? SELFTRACE_OWNER_FRAMEWORK : SELFTRACE_OWNER_USER;
}

static void classify_managed(struct function *function, enum selftrace_owner owner,
                             const char *module, const char *name)
{
    static const enum code_kind kinds[] = {[SELFTRACE_OWNER_FRAMEWORK] = CODE_FRAMEWORK,
                                           [SELFTRACE_OWNER_PACKAGE] = CODE_PACKAGE,
                                           [SELFTRACE_OWNER_USER] = CODE_USER};
    bool stub = is_among(name, stubs);
    function->kind = stub ? CODE_FRAMEWORK : kinds[owner ? owner : owner_by_name(module, name)];
    /* A part of the framework may come as a package, in a newer version. */
    bool framework = function->kind != CODE_USER;
    if (framework && is_among(name, dispatch_names))
        function->part = PART_DISPATCH;
    else if (framework && is_among(name, thread_start_names))
        function->part = PART_THREAD_START;
    function->dispatches = framework && is_dispatcher(name);
    function->plumbing = stub || (framework && is_among(name, plumbing));
    if (stub || (framework && is_among(name, waits)))
        function->parking = PARKING_MEANS;
    else if (framework && is_among(name, loops_for_work))
        function->parking = PARKING_PLACE;
}

static bool is_frame(const char *name, const char *frame)
{
    return strcmp(name, strchr(frame, '!') + 1) == 0;
}

static enum code_part native_part(const char *module, const char *name, bool is_runtime)
{
    if (has_prefix(module, "libclrjit"))
        return PART_JIT;
    if (has_prefix(module, "libclrgc") || is_among(name, collector_names) ||
        is_frame(name, FRAME_GC))
        return PART_GC;
    if (is_frame(name, FRAME_THREAD_START))
        return PART_THREAD_START;
    if (is_runtime || has_prefix(module, "libcoreclr"))
        return is_among(name, dispatch_names) || is_frame(name, FRAME_DISPATCH) ? PART_DISPATCH
                                                                                : PART_RUNTIME;
    if (has_prefix(module, "libselftrace"))
        return has_prefix(module, "libselftrace.so") ? PART_HOOK : PART_NONE;
    if (is_among(module, system_modules) || is_among(module, hosting_modules))
        return is_among(name, unwinder_names) ? PART_UNWINDER : PART_SYSTEM;
    return PART_NONE;
}

static void classify_native(struct function *function, bool has_runtime, const char *module,
                            const char *name)
{
    function->nameless = has_prefix(name, "0x") || has_prefix(name, ".plt");
    function->part = native_part(module, name, has_runtime);
    function->is_folded = name[0] == '[';
    function->kind = function->part == PART_JIT  ? CODE_JIT
                     : function->part == PART_GC ? CODE_GC
                                                 : CODE_NATIVE;
    function->in_runtime = has_runtime || is_among(module, runtime_modules);
    function->plumbing = function->in_runtime || is_among(module, system_modules);
    /* A wait of the main thread while the runtime starts or ends is not one for work. */
    function->parking =
        function->plumbing && !has_prefix(name, "coreclr_") ? PARKING_MEANS : PARKING_NONE;
}

void function_classify(struct function *function, enum selftrace_owner owner, const char *module,
                       const char *name)
{
    enum code_origin origin = function->origin;
    function->part = PART_NONE;
    function->spins = is_among(name, spin_names);
    if (origin == ORIGIN_MANAGED) {
        classify_managed(function, owner, module, name);
    } else if (origin == ORIGIN_NATIVE) {
        classify_native(function, owner == SELFTRACE_OWNER_FRAMEWORK, module, name);
    } else {
        function->kind = origin == ORIGIN_KERNEL ? CODE_KERNEL : CODE_MARKER;
        function->part = has_prefix(name, "[stub") ? PART_STUB : PART_NONE;
        function->plumbing = origin == ORIGIN_KERNEL || function->part == PART_STUB;
        function->parking = PARKING_MEANS;
    }
}
