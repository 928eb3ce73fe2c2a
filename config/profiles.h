/* The built-in profiles. */
#pragma once

#include "config/words.h"

#define DEFAULT_PROFILES "dotnet-common, cpu-sampling"

/* TasksFlowActivityIds, which ties the start of a request to its end. */
#define ACTIVITY_IDS "System.Threading.Tasks.TplEventSource:0x80:4"

struct profile {
    const char *name;
    const char *description;
    const char *providers; /* a provider string */
    enum {
        PROFILE_NO_SAMPLER,
        PROFILE_CPU_SAMPLING,
        PROFILE_THREAD_TIME
    } sampler;
};

/* Ends with one that has no name. */
extern const struct profile builtin_profiles[];

const struct profile *profile_find(struct span name);
