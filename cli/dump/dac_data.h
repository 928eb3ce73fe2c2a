/* What the DAC's methods fill in. The layouts are fixed by its interface. */
#pragma once

#include <stdint.h>

struct dac_thread_store {
    int32_t count, unstarted, background, pending, dead;
    uint64_t first, finalizer, collector;
    uint32_t unused;
};

struct dac_thread {
    uint32_t id, os_id, state, is_cooperative;
    uint64_t allocation, allocation_limit, unused, domain, unused2;
    int32_t lock_count;
    uint64_t nested_exception, unused3[2], exception_handle, next;
};

struct dac_module {
    uint64_t address, file, image, metadata, metadata_size, assembly;
    uint32_t is_dynamic, is_file;
    uint64_t unused[2];
    uint32_t flags;
    uint64_t maps[7], loader, unused2[2];
};

struct dac_object {
    uint64_t type;
    uint32_t kind;
    uint64_t size, item_type;
    uint32_t element, rank;
    uint64_t count, item_size, items, bounds, lower_bounds, unused[2];
};

struct dac_type {
    uint32_t is_free;
    uint64_t module, canonical, parent;
    uint16_t interface_count, method_count, unused[2];
    uint32_t base_size, item_size, token, unused2[2], has_own_statics, has_references;
};

struct dac_type_slot {
    uint64_t method, entry, unused[2];
    uint32_t token, number;
};

struct dac_method {
    uint32_t has_code, unused[3];
    uint64_t code, unused2[17];
};

struct dac_code {
    uint64_t unused;
    uint32_t kind; /* none, compiled at run time, or precompiled */
    uint64_t method, unused2[4];
};

struct dac_field {
    uint32_t element, declared_element;
    uint64_t type, module;
    uint32_t type_token, token;
    uint64_t owner;
    uint32_t offset, is_thread_static, unused, is_static;
    uint64_t next;
};

struct dac_gc {
    uint32_t is_server, can_be_walked, heap_count, oldest_generation;
};

struct dac_generation {
    uint64_t first_segment, start, allocation, allocation_limit;
};

struct dac_heap {
    uint64_t address, allocated, unused[7];
    struct dac_generation generations[4];
    uint64_t young_segment;
    /* Ends of the finalizable objects: pinned, large, generations 2 to 0, critical, ready. */
    uint64_t finalizable_ends[7];
    uint64_t unused2[3];
};

struct dac_segment {
    uint64_t address, allocated, committed, unused[2], first, next, unused2[2], flags, unused3;
};

struct dac_sync_block {
    uint64_t object;
    uint32_t is_free;
    uint64_t address;
    uint32_t unused, held, recursion;
    uint64_t holder;
    uint32_t waiter_count;
    uint64_t unused2;
    uint32_t total;
};

enum {
    DAC_HANDLE_STRONG = 2,
    DAC_HANDLE_PINNED = 3,
    DAC_HANDLE_DEPENDENT = 6,
};

struct dac_handle {
    uint64_t domain, address, dependent;
    uint32_t kind, is_strong, unused[3];
};

struct dac_reference {
    uint32_t has_register;
    int32_t register_number, offset;
    uint64_t address, object;
    uint32_t flags, is_from_record;
    uint64_t source, stack;
};

struct dac_common_types {
    uint64_t object_array, string, object, exception, free;
};
