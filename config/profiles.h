/* The built-in profiles. */
#pragma once

#include "config/words.h"

#define DEFAULT_PROFILES "dotnet-common, cpu-sampling"

struct profile {
    const char *name;
    const char *description;
    const char *providers; /* a provider string; NULL where the profile is not available yet */
    bool cpu_sampling;
};

/* Ends with one that has no name. */
extern const struct profile builtin_profiles[];

const struct profile *profile_find(struct span name);
