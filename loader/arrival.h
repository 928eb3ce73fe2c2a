/* How the library came into the process, as the dynamic loader's list of modules shows. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

enum arrival {
    ARRIVAL_PRELOADED,
    ARRIVAL_LINKED, /* by the executable, so the hooks are in place as well */
    ARRIVAL_OPENED, /* after libc, by dlopen or through another library: no hook is reached */
};

/* The handle of another copy of the library that was there first, or NULL. */
extern void *arrival_first_copy;

/* A process has one agent, so a second copy of the library hands every call to the first. */
#define DEFER_TO_FIRST_COPY(name, ...)                                                             \
    do {                                                                                           \
        static void *_Atomic known;                                                                \
        void *first = known;                                                                       \
        if (!first && arrival_first_copy)                                                          \
            known = first = dlsym(arrival_first_copy, #name);                                      \
        if (first)                                                                                 \
            return ((__typeof__(&(name)))first)(__VA_ARGS__);                                      \
    } while (0)

/* Once, in the constructor. It sets arrival_first_copy too. */
enum arrival arrival_find(void);
bool arrival_has_module(const char *file_name);
