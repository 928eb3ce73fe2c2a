#include "config/profiles.h"

#include "config/providers.h"
#include "lib/events/request_events.h"

#define QUOTED(word) #word
#define TEXT_OF(macro) QUOTED(macro)
#define SQL_EVENT "SqlClientDiagnosticListener/System.Data.SqlClient."
#define EF_EVENT "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command."
#define COMMAND_FIELDS                                                                             \
    "Command.Connection.ServerVersion;Command.CommandTimeout;Command.CommandType;"                 \
    "Command.Connection.ConnectionString;Command.Connection.Database;"                             \
    "Command.Connection.DataSource;Command.Connection.PacketSize"

/* clang-format off */
#define DATABASE_FILTER                                                                            \
    SQL_EVENT "WriteCommandBefore@Activity1Start:"                                                 \
        "-Command;Command.CommandText;ConnectionId;Operation;" COMMAND_FIELDS "\r\n"               \
    SQL_EVENT "WriteCommandAfter@Activity1Stop:\r\n"                                               \
    EF_EVENT "CommandExecuting@Activity2Start:"                                                    \
        "-Command.CommandText;Command;ConnectionId;IsAsync;Command.Connection.ClientConnectionId;" \
        COMMAND_FIELDS "\r\n"                                                                      \
    EF_EVENT "CommandExecuted@Activity2Stop:"

const struct profile builtin_profiles[] = {
    {ALWAYS_ON_PROFILE, "cpu-sampling, and what dotnet-common tells, within max_overhead.",
     RUNTIME_PROVIDER ":" TEXT_OF(ALWAYS_ON_KEYWORDS) ":4", .sampler = PROFILE_CPU_SAMPLING,
     .is_always_on = true, .may_be_shadowed = true},
    {REQUESTS_PROFILE, "always-on, and each request served with its HTTP and database calls.",
     RUNTIME_PROVIDER ":" TEXT_OF(ALWAYS_ON_KEYWORDS) ":4,"
     DIAGNOSTIC_SOURCE_PROVIDER ":" TEXT_OF(REQUEST_KEYWORDS) ":4:" REQUEST_FILTER_KEY,
     .sampler = PROFILE_CPU_SAMPLING, .is_always_on = true, .has_requests = true, .may_be_shadowed = true},
    {"cpu-sampling", "Managed and native stacks of threads while they use a CPU.",
     "", .sampler = PROFILE_CPU_SAMPLING},
    {"dotnet-common", "Collections, loading, JIT, threads, and every exception.",
     DOTNET_COMMON_EVENTS, .sampler = PROFILE_NO_SAMPLER},
    {"thread-time", "Managed and native stacks of threads while they run, wait for a CPU or block.",
     "", .sampler = PROFILE_THREAD_TIME},
    {"dotnet-sampled-thread-time", "The same as thread-time.",
     "", .sampler = PROFILE_THREAD_TIME},
    {"gc-verbose", "Collections, sampled allocations, GC handles and exceptions.",
     RUNTIME_PROVIDER ":0x8003:5", .sampler = PROFILE_NO_SAMPLER},
    {"gc-collect", "Collections alone, at a very low cost.",
     RUNTIME_PROVIDER ":0x1:4," RUNTIME_PROVIDER "Private:0x1:4", .sampler = PROFILE_NO_SAMPLER},
    {"database", "Commands of ADO.NET and Entity Framework, with their text and connection strings.",
     ACTIVITY_IDS "," DIAGNOSTIC_SOURCE_PROVIDER ":0x3:5:"
     "FilterAndPayloadSpecs=\"" DATABASE_FILTER "\"", .sampler = PROFILE_NO_SAMPLER},
    /* AssemblyLoader, Loader, Jit, Exception and Compilation. The start of a JIT is verbose. */
    {"startup", "CPU samples, each assembly loaded, each method compiled, and exceptions.",
     RUNTIME_PROVIDER ":0x100000801C:5," RUNTIME_PROVIDER "Private:0x80000000:4,"
     "Microsoft.AspNetCore.Hosting:0x0:4", .sampler = PROFILE_CPU_SAMPLING},
    {"alloc", "Collections, and an allocation's type and stack for about every 100 KB.",
     RUNTIME_PROVIDER ":0x1:5", .sampler = PROFILE_NO_SAMPLER},
    {LIVE_HEAP_PROFILE, "Collections, and who allocated the objects that they keep. Needs .NET 10.",
     RUNTIME_PROVIDER ":0x1:4", .has_live_heap = true, .may_be_shadowed = true},
    {NATIVE_MEMORY_PROFILE, "Who calls malloc, new and mmap, and which of that is still alive.",
     "", .has_native_memory = true, .may_be_shadowed = true},
    {"exceptions", "Each exception thrown and caught, with its stack.",
     RUNTIME_PROVIDER ":0x8000:4", .sampler = PROFILE_NO_SAMPLER},
    {"contention", "Each wait for a lock, with its stack and length.",
     RUNTIME_PROVIDER ":0x4000:4", .sampler = PROFILE_NO_SAMPLER},
    /* Threading and WaitHandle. Only a counter has the length of the queue. */
    {"threadpool", "The pool's threads and queue, why it grows, and where threads wait.",
     RUNTIME_PROVIDER ":0x40000010000:5,System.Runtime:0x0:4:EventCounterIntervalSec=1",
     .sampler = PROFILE_NO_SAMPLER},
    {"net", "HTTP requests sent and served, DNS lookups, connections and TLS handshakes.",
     "System.Net.Http:0x0:4,System.Net.NameResolution:0x0:4,System.Net.Sockets:0x0:4,"
     "System.Net.Security:0x0:4,Microsoft.AspNetCore.Hosting:0x0:4," ACTIVITY_IDS,
     .sampler = PROFILE_NO_SAMPLER},
    {0},
};
/* clang-format on */

const struct profile *profile_find(struct span name)
{
    for (const struct profile *profile = builtin_profiles; profile->name; profile++) {
        if (word_is(name, profile->name))
            return profile;
    }
    return NULL;
}
