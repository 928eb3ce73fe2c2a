#include "agent/runtime/inlining.h"

#include <sys/auxv.h>

#include "agent/code/managed_lookup.h"
#include "agent/code/modules.h"
#include "agent/core/notes.h"
#include "agent/runtime/runtime_image.h"
#include "agent/runtime/thrown.h"
#include "lib/base/clock.h"
#include "lib/base/rich_debug_info.h"

#define JIT_FILE "libclrjit.so"
/* About what the runtime loses. By this measure a service of 25,000 methods loses 11 MB. */
#define LOST_PER_METHOD 100
#define LOST_PER_IL_BYTE 4
#define MOST_LOST (UINT64_C(24) << 20)
/* Code that is freed is always optimised, which loses more, and is a sign that there is no end. */
#define CHURN_WEIGHT 3

/* Those of System.Runtime.JitInfo. For all threads, they only load a number. */
typedef uint64_t jit_counter(int of_this_thread);

/* A single-file program has the JIT built in. */
static uintptr_t find_jit(void)
{
    struct module_place place;
    uint64_t program = getauxval(AT_PHDR);
    if (runtime_image_is_library())
        return modules_header_of(JIT_FILE);
    return modules_find(program, clock_now(), CODE_EPOCH_UNKNOWN, &place) == MODULE_LOADED
               ? program - place.offset
               : 0;
}

/* The JIT has a copy of its settings, which it asks for each method. It is never unloaded. */
static _Atomic uint32_t *find_setting(uintptr_t jit)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)jit;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(jit + header->e_phoff);
    _Atomic uint32_t *only = NULL;
    for (size_t i = 0; i < header->e_phnum && header->e_type == ET_DYN; i++) {
        if (segments[i].p_type != PT_LOAD || !(segments[i].p_flags & PF_W))
            continue;
        /* Only what starts as zeros, since the rest may have been made read-only. */
        uintptr_t start = jit + segments[i].p_vaddr;
        for (_Atomic uint32_t *word = (void *)((start + segments[i].p_filesz + 3) & -sizeof *word);
             (uintptr_t)(word + 1) <= start + segments[i].p_memsz; word++) {
            if (*word != RICH_DEBUG_INFO_VALUE)
                continue;
            if (only)
                return NULL;
            only = word;
        }
    }
    return only;
}

/* Also where that cannot be told. */
static bool has_lost_enough(void)
{
    static jit_counter *methods, *il_bytes;
    static uint64_t lost_before, weighed;
    if (!methods) {
        methods = (jit_counter *)thrown_find_sibling("GetCompiledMethodCount");
        il_bytes = (jit_counter *)thrown_find_sibling("GetCompiledILBytes");
    }
    if (!methods || !il_bytes)
        return true;
    uint64_t lost = methods(0) * LOST_PER_METHOD + il_bytes(0) * LOST_PER_IL_BYTE;
    weighed += (lost - lost_before) * (managed_lookup_sees_churn() ? CHURN_WEIGHT : 1);
    lost_before = lost;
    return weighed >= MOST_LOST;
}

void inlining_bound(void)
{
    static bool is_done;
    if (is_done || !runtime_image_is_found() || !has_lost_enough())
        return;
    uintptr_t jit = find_jit();
    _Atomic uint32_t *setting = jit ? find_setting(jit) : NULL;
    is_done = true;
    if (!setting)
        return;
    *setting = 0;
    notes_add(LOG_LEVEL_INFO, "inlined",
              "code that is compiled from now on shows no inlined methods, since the runtime loses "
              "memory for each method that it describes");
}
