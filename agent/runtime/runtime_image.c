#include "agent/runtime/runtime_image.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/file.h"

#define RUNTIME_FILE "libcoreclr.so"

/* Written once, before `found`. */
static struct {
    atomic_bool found;
    bool is_program;
    uintptr_t base;
    uintptr_t size;
    uintptr_t sealed_start, sealed_end; /* read-only since it was relocated */
    const Elf64_Dyn *dynamic;
} runtime;

static int visit(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (!runtime.is_program && strcmp(file_base_name(object->dlpi_name), RUNTIME_FILE) != 0)
        return 0;
    runtime.base = object->dlpi_addr;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = runtime.base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            runtime.size = segment->p_vaddr + segment->p_memsz;
        } else if (segment->p_type == PT_DYNAMIC) {
            runtime.dynamic = (const Elf64_Dyn *)start;
        } else if (segment->p_type == PT_GNU_RELRO) {
            runtime.sealed_start = start;
            runtime.sealed_end = start + segment->p_memsz;
        }
    }
    runtime.found = runtime.dynamic != NULL;
    return 1;
}

void runtime_image_find(void)
{
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&tried) || dl_iterate_phdr(visit, NULL) != 0)
        return;
    runtime.is_program = dlsym(RTLD_DEFAULT, "DotNetRuntimeInfo") != NULL;
    if (runtime.is_program)
        dl_iterate_phdr(visit, NULL);
}

bool runtime_image_is_library(void)
{
    return runtime.found && !runtime.is_program;
}

bool runtime_image_has(uint64_t address)
{
    return runtime_image_is_library() && address - runtime.base < runtime.size;
}

static uint64_t dynamic_value(int64_t tag)
{
    for (const Elf64_Dyn *entry = runtime.dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the base to these entries, and other loaders do not. */
static const void *dynamic_table(int64_t tag)
{
    uint64_t value = dynamic_value(tag);
    return (const void *)(value == 0 || value - runtime.base < runtime.size ? value
                                                                            : runtime.base + value);
}

static _Atomic uintptr_t *find_slot(const char *name)
{
    const Elf64_Rela *calls = dynamic_table(DT_JMPREL);
    const Elf64_Sym *symbols = dynamic_table(DT_SYMTAB);
    const char *names = dynamic_table(DT_STRTAB);
    size_t count = calls && symbols && names ? dynamic_value(DT_PLTRELSZ) / sizeof *calls : 0;
    for (size_t i = 0; i < count; i++)
        if (strcmp(names + symbols[ELF64_R_SYM(calls[i].r_info)].st_name, name) == 0)
            return (_Atomic uintptr_t *)(runtime.base + calls[i].r_offset);
    return NULL;
}

bool runtime_image_redirect(const char *name, uintptr_t hook, struct error *error)
{
    _Atomic uintptr_t *slot = runtime.found ? find_slot(name) : NULL;
    if (!slot)
        return error_set(error, "this needs .NET 10 or later");
    if (*slot == hook)
        return true;
    /* The loader seals whole pages only, and rounds both ends down. */
    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t page = (uintptr_t)slot & -page_size;
    bool sealed = page + page_size > runtime.sealed_start && page + page_size <= runtime.sealed_end;
    if (sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return error_set_system(error, errno, "cannot redirect the runtime's calls of %s", name);
    *slot = hook;
    if (sealed)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

void runtime_image_try_redirect(const char *name, uintptr_t hook)
{
    struct error ignored;
    runtime_image_redirect(name, hook, &ignored);
}
