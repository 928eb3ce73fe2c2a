/* The lives, names and ids of the runtime's methods, from its memory or its events. Events may come
 * in any order. */
#pragma once

#include "agent/code/code_map.h"
#include "agent/code/managed_index.h"

#define MAX_METHOD_SIZE (UINT32_C(16) << 20)

/* Of MethodLoadVerbose. */
enum method_flags {
    METHOD_DYNAMIC = 0x1,
    METHOD_JITTED = 0x8,
    METHOD_HELPER = 0x10,
};

struct method_event {
    uint64_t time;
    uint64_t start;
    uint32_t size;
    enum code_kind kind;
    bool from_rundown;
    uint64_t method_id;
    uint64_t module_id;
    uint64_t debug_info;
    uint32_t token;
    uint32_t flags;
    const char *type_name;
    const char *name;
    const char *signature;
    const char *module_path; /* NULL in an event */
};

/* These are false without memory. They ignore a range that cannot be code. */
bool managed_methods_load(const struct method_event *event);
bool managed_methods_unload(const struct method_event *event);
/* Adds a method that was read from memory, and ends those that it overlaps. NULL without memory. */
struct managed_code *managed_methods_add(const struct method_event *event);
bool managed_methods_is(const struct managed_code *code, const struct method_event *event);
/* Whether the same method has been at its address before. */
bool managed_methods_has_had(const struct method_event *event);
/* The freeable method that was last seen at `address`, unless it has ended. */
struct managed_code *managed_methods_find_freeable(uint64_t address);
/* Ends its life when it was last seen. */
void managed_methods_end(struct managed_code *code);
/* Notes an instruction of a stub, until a method is loaded over it. NULL without memory. */
struct managed_code *managed_methods_add_stub(uint64_t address);

/* Among the stubs, and the methods from memory or else from events. Valid until the next forget. */
struct managed_code *managed_methods_find(uint64_t address, uint64_t time, bool from_memory);
/* Gives a precompiled method the size that its image has for it. */
void managed_methods_set_size(struct managed_code *code, uint32_t size);
/* 0 without memory. */
uint64_t managed_methods_id(struct managed_code *code);
/* NULL for an unknown id. */
struct managed_code *managed_methods_by_id(uint64_t id);
/* Fills in `name`, with the module only where memory told it. NULL for an unknown id. */
struct managed_code *managed_methods_describe(uint64_t id, struct code_name *name);
/* Takes one range whose code was unloaded, and whose cached rules must go. False: none is left. */
bool managed_methods_take_stale(uint64_t *start, uint64_t *end);
/* Ends the methods whose modules were unloaded by `time`: they get no event of their own. */
void managed_methods_follow_modules(uint64_t time);
void managed_methods_forget(uint64_t now);
/* Pieces of code and bytes of shared strings now held. */
size_t managed_methods_count(void);
size_t managed_methods_string_memory(void);
void managed_methods_release(void);
