#include "agent/runtime/runtime_image.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/core/imports.h"
#include "lib/base/file.h"

#define RUNTIME_FILE "libcoreclr.so"

/* Written once, before `found`. */
static struct {
    atomic_bool found;
    bool is_program;
    struct imports imports;
    size_t first_segment_size;                /* it has the constant strings */
    uintptr_t variables_start, variables_end; /* the largest writable segment */
} runtime;

static int visit(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (!runtime.is_program && strcmp(file_base_name(object->dlpi_name), RUNTIME_FILE) != 0)
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_vaddr == 0)
            runtime.first_segment_size = segment->p_filesz;
        if (!(segment->p_flags & PF_W) ||
            segment->p_memsz < runtime.variables_end - runtime.variables_start)
            continue;
        runtime.variables_start = object->dlpi_addr + segment->p_vaddr;
        runtime.variables_end = runtime.variables_start + segment->p_memsz;
    }
    runtime.found = imports_init(&runtime.imports, object);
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

bool runtime_image_is_found(void)
{
    return runtime.found;
}

bool runtime_image_holds(uint64_t address)
{
    return runtime.found && address - runtime.imports.base < runtime.imports.size;
}

bool runtime_image_has(uint64_t address)
{
    return runtime_image_is_library() && runtime_image_holds(address);
}

bool runtime_image_mentions(const char *text)
{
    return runtime.found && memmem((const void *)runtime.imports.base, runtime.first_segment_size,
                                   text, strlen(text));
}

const uintptr_t *runtime_image_variables(size_t *count)
{
    uintptr_t start = runtime.found ? runtime.variables_start & -sizeof start : 0;
    *count = runtime.found ? (runtime.variables_end - start) / sizeof start : 0;
    return (const uintptr_t *)start;
}

const uintptr_t *runtime_image_find_reference(const void *text, size_t size, enum image_data where,
                                              const uintptr_t *after)
{
    if (!runtime.found)
        return NULL;
    const struct imports *image = &runtime.imports;
    uintptr_t start = where == IMAGE_TABLES ? image->sealed_start : runtime.variables_start;
    uintptr_t end = where == IMAGE_TABLES ? image->sealed_end : runtime.variables_end;
    for (const uintptr_t *word = (after ? after : (const uintptr_t *)(start & -sizeof *word)) + 1;
         (uintptr_t)(word + 3) <= end; word++) {
        uintptr_t offset = *word - image->base;
        if (offset < runtime.first_segment_size && size <= runtime.first_segment_size - offset &&
            memcmp((const void *)*word, text, size) == 0)
            return word;
    }
    return NULL;
}

bool runtime_image_redirect(const char *name, uintptr_t hook, struct error *error)
{
    _Atomic uintptr_t *slot = runtime.found ? imports_find(&runtime.imports, name) : NULL;
    if (!slot)
        return error_set(error, "this needs .NET 10 or later");
    return imports_set(&runtime.imports, slot, hook) ||
           error_set_system(error, errno, "cannot redirect the runtime's calls of %s", name);
}

bool runtime_image_try_redirect(const char *name, uintptr_t hook)
{
    struct error ignored;
    return runtime_image_redirect(name, hook, &ignored);
}
