/* What stands in for the allocator's functions and for mmap, in the import tables of the host. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum hook_role {
    HOOK_ALLOCATES,
    HOOK_FREES,
    HOOK_OPERATOR, /* allocates without malloc, but only where the allocator itself defines it */
    HOOK_MAPS,
    HOOK_LOADS, /* a call of the dynamic loader */
};

typedef void hook_function(void);

struct hook {
    const char *name;
    enum hook_role role;
    hook_function *hook;
    hook_function **real; /* set before the hook is put anywhere, and NULL for one that is not */
};

/* Ends with one that has no name. */
extern const struct hook hooks[];

/* NULL for another name. */
const struct hook *hooks_find(const char *name);
/* Called after each dlopen of the host's, unless it is NULL. */
extern void (*hooks_after_load)(void);
/* A library has been opened that looks for each name in itself and its own libraries first. */
extern atomic_bool hooks_saw_deep_binding;
