#include "agent/native/patches.h"

#include <dlfcn.h>
#include <pthread.h>

#include "agent/code/libc_names.h"
#include "agent/core/imports.h"
#include "agent/native/hooks.h"
#include "agent/native/sampling.h"
#include "lib/base/file.h"
#include "lib/base/map.h"

static struct {
    pthread_mutex_t
        lock;            /* guards the next two; the dynamic loader's locks may be held around it */
    struct map done;     /* the libraries, by their program headers */
    uint64_t unloads;    /* when those were listed */
    uintptr_t allocator; /* an address in it, where it is another library than libc */
    atomic_bool is_installed;
} patches = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool holds(const struct imports *imports, uintptr_t address)
{
    return address - imports->base < imports->size;
}

struct definitions {
    const char *name;
    size_t count;
};

static int count_definition(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct definitions *found = context;
    struct imports imports;
    found->count += imports_init(&imports, library) && imports_defines(&imports, found->name);
    return found->count > 1;
}

/* Nothing tells which libraries are bound deeply, and a wrong guess mixes two allocators. */
static bool may_bind_elsewhere(const char *name)
{
    return hooks_saw_deep_binding &&
           dl_iterate_phdr(count_definition, &(struct definitions){name, 0});
}

static void patch_slot(const struct imports *imports, const struct import *import, void *unused)
{
    (void)unused;
    const struct hook *hook = hooks_find(import->name);
    if (!hook || !*hook->real)
        return;
    /* What an allocator takes for its callers would count twice. */
    if (patches.allocator && holds(imports, patches.allocator) && hook->role != HOOK_FREES)
        return;
    uintptr_t bound = *import->slot;
    bool is_unbound = import->is_call && holds(imports, bound) && bound != import->own_definition;
    if (bound == (uintptr_t)*hook->real || (is_unbound && !may_bind_elsewhere(import->name)))
        imports_set(imports, import->slot, (uintptr_t)hook->hook);
}

static int patch_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size;
    if (library->dlpi_subs != patches.unloads)
        map_clear(&patches.done);
    patches.unloads = library->dlpi_subs;
    bool is_new = true;
    map_add_u64(&patches.done, (uintptr_t)library->dlpi_phdr, &is_new);
    struct imports imports;
    if (is_new && imports_init(&imports, library) && !holds(&imports, (uintptr_t)&patches))
        imports_visit(&imports, patch_slot, unused);
    return 0;
}

void patches_extend(void)
{
    if (!patches.is_installed || !sampling_is_hosts())
        return;
    pthread_mutex_lock(&patches.lock);
    dl_iterate_phdr(patch_library, NULL);
    pthread_mutex_unlock(&patches.lock);
}

static int find_program(struct dl_phdr_info *program, size_t size, void *imports)
{
    (void)size;
    imports_init(imports, program);
    return 1;
}

static const char *library_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

static void *find_in_libraries(const char *name)
{
    struct link_map *library = NULL;
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &library);
    while (library && (library = library->l_next)) {
        void *handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
        void *found = handle ? dlsym(handle, name) : NULL;
        if (found && strcmp(library_of(found), library->l_name) == 0)
            return found;
    }
    return NULL;
}

/* Where the program is not relocatable, dlsym may give its stub, which would lead back to the hook.
 */
static void *find_real(const struct imports *program, const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);
    struct import import;
    return found && holds(program, (uintptr_t)found) && imports_look_up(program, name, &import) &&
                   !import.own_definition
               ? find_in_libraries(name)
               : found;
}

static bool is_wanted(const struct hook *hook, const void *real, const char *allocator)
{
    if (hook->role == HOOK_MAPS || hook->role == HOOK_LOADS)
        return true;
    return allocator && (hook->role != HOOK_OPERATOR || strcmp(library_of(real), allocator) == 0);
}

bool patches_install(void)
{
    struct imports program = {0};
    dl_iterate_phdr(find_program, &program);
    void *allocate = find_real(&program, "malloc");
    const char *allocator = holds(&program, (uintptr_t)allocate) ? NULL : library_of(allocate);
    if (allocator && !libc_is_file(file_base_name(allocator)))
        patches.allocator = (uintptr_t)allocate;
    for (const struct hook *hook = hooks; hook->name; hook++) {
        void *real = find_real(&program, hook->name);
        if (real && is_wanted(hook, real, allocator))
            *hook->real = (hook_function *)real;
    }
    dlerror(); /* of the names that are not there */
    hooks_after_load = patches_follow_dlopen ? patches_extend : NULL;
    patches.is_installed = true;
    patches_extend();
    return allocator != NULL;
}
