#include "agent/runtime/runtime_image.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/unwind/imports.h"
#include "lib/base/file.h"

#define RUNTIME_FILE "libcoreclr.so"

/* Written once, before `found`. */
static struct {
    atomic_bool found;
    bool is_program;
    struct imports imports;
} runtime;

static int visit(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    if (!runtime.is_program && strcmp(file_base_name(object->dlpi_name), RUNTIME_FILE) != 0)
        return 0;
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

bool runtime_image_has(uint64_t address)
{
    return runtime_image_is_library() && address - runtime.imports.base < runtime.imports.size;
}

bool runtime_image_redirect(const char *name, uintptr_t hook, struct error *error)
{
    _Atomic uintptr_t *slot = runtime.found ? imports_find(&runtime.imports, name) : NULL;
    if (!slot)
        return error_set(error, "this needs .NET 10 or later");
    return imports_set(&runtime.imports, slot, hook) ||
           error_set_system(error, errno, "cannot redirect the runtime's calls of %s", name);
}

void runtime_image_try_redirect(const char *name, uintptr_t hook)
{
    struct error ignored;
    runtime_image_redirect(name, hook, &ignored);
}
