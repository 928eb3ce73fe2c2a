/* The built-in profiles. */
#pragma once

#include "config/words.h"

#define ALWAYS_ON_PROFILE "always-on"
#define REQUESTS_PROFILE "requests"
#define LIVE_HEAP_PROFILE "live-heap"
#define NATIVE_MEMORY_PROFILE "native-memory"
/*
 * Those of dotnet-common but the binder's, 0x4. The loader's tell of each assembly too, and do not
 * leave the program with an AsyncLocal that every thread and await then has to carry.
 */
#define ALWAYS_ON_KEYWORDS 0x1000038019
#define DOTNET_COMMON_EVENTS RUNTIME_PROVIDER ":0x100003801D:4"
#define DEFAULT_PROFILES ALWAYS_ON_PROFILE

/* TasksFlowActivityIds, which ties the start of a request to its end. */
#define ACTIVITY_IDS "System.Threading.Tasks.TplEventSource:0x80:4"

struct profile {
    const char *name;
    const char *description;
    const char *providers; /* a provider string; only for show where it `is_always_on` */
    enum {
        PROFILE_NO_SAMPLER,
        PROFILE_CPU_SAMPLING,
        PROFILE_THREAD_TIME
    } sampler;
    bool is_always_on;
    bool has_requests;
    bool has_live_heap;
    bool has_native_memory;
    bool may_be_shadowed; /* it is newer than some users' own profiles of its name */
};

/* Ends with one that has no name. */
extern const struct profile builtin_profiles[];

const struct profile *profile_find(struct span name);
