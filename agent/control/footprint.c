#include "agent/control/footprint.h"

#include <link.h>
#include <malloc.h>

#include "agent/container/managed_memory.h"
#include "agent/sampler/thread.h"

/* The linker's names for where the agent's zeroed variables start and end. */
__attribute__((visibility("hidden"))) extern const char edata[], end[];

static bool can_measure;
static _Atomic int64_t allocated;

static bool has_address(const struct dl_phdr_info *object, uintptr_t address)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

static int visit(struct dl_phdr_info *object, size_t size, void *allocate)
{
    (void)size;
    can_measure = has_address(object, *(uintptr_t *)allocate) &&
                  has_address(object, (uintptr_t)malloc_usable_size);
    return can_measure;
}

void footprint_init(void *(*allocate)(size_t))
{
    /* A host's own malloc may lack malloc_usable_size, and libc's would crash on its blocks. */
    dl_iterate_phdr(visit, &(uintptr_t){(uintptr_t)allocate});
}

size_t footprint_size_of(void *block)
{
    return can_measure && block ? malloc_usable_size(block) : 0;
}

void *footprint_add(void *block)
{
    allocated += (int64_t)footprint_size_of(block);
    return block;
}

void footprint_remove(void *block)
{
    allocated -= (int64_t)footprint_size_of(block);
}

static bool add_resident(uint64_t *total, const void *start, size_t size)
{
    uint64_t bytes = resident_bytes((uintptr_t)start, (uintptr_t)start + size);
    *total += bytes;
    return bytes != CONTAINER_UNKNOWN;
}

uint64_t footprint_bytes(void)
{
    uint64_t total = (uint64_t)allocated;
    bool known = can_measure && add_resident(&total, edata, (uintptr_t)end - (uintptr_t)edata);
    for (uint32_t i = 0; known && i < sampler_shared.slot_count; i += SLOTS_PER_GROUP)
        known = add_resident(&total, thread_slot(i)->ring.bytes, SLOTS_PER_GROUP * SLOT_MEMORY);
    return known ? total : 0;
}
