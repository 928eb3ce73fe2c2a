/*
 * What code was at an address, native or managed. For the collector only.
 *
 * A trace calls a function by one id: its start address. Where an address has held other code
 * before, the id is moved out of the way, so one id never has two names in the life of a process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CODE_EPOCH_UNKNOWN UINT32_MAX

struct native_module {
    uint64_t serial; /* never reused */
    uint64_t start;  /* in ids; covers the ids of all its functions */
    uint64_t end;
    uint64_t file_address; /* the address that the ELF file gives to `start` */
    const char *path;
    const char *build_id; /* hex, or "" */
};

struct managed_module {
    uint64_t module_id;
    uint64_t assembly_id;
    uint32_t flags;
    const char *path;
};

struct managed_method {
    uint64_t method_id;
    uint32_t token;
    uint32_t flags; /* as in MethodLoadVerbose */
    const char *type_name;
    const char *signature;
    const struct managed_module *module; /* NULL where unknown */
};

/* Pointers are valid until the next call into the code map. */
struct code_name {
    uint64_t start; /* the id */
    uint64_t size;
    const char *name;                   /* as the symbol table or the runtime has it; or NULL */
    const struct native_module *module; /* NULL for managed code */
    struct managed_method method;       /* where `module` is NULL */
};

/*
 * The id of the function that held `address` at `time` (and `epoch`, from struct walk), or the
 * address of a marker: see SELFTRACE_MARKER_ADDRESS. A marker's address is its own id.
 */
uint64_t code_map_identify(uint64_t address, uint64_t time, uint32_t epoch);
/* The same. In native code that may have lines, it also sets how far into the function that is. */
uint64_t code_map_identify_with_offset(uint64_t address, uint64_t time, uint32_t epoch,
                                       uint64_t *offset);
/* False for an id that was never given out, or whose code was unloaded over a minute ago. */
bool code_map_describe(uint64_t id, struct code_name *name);
