#include "loader/arrival.h"

#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/file.h"

#define LIBRARY_STEM "libselftrace"

extern ElfW(Dyn) _DYNAMIC[]; /* our own, which only glibc declares */

void *arrival_first_copy;

struct search {
    const char *first_copy;
    size_t visited;
    bool linked;
    bool after_libc;
};

static const ElfW(Dyn) * dynamic_of(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const ElfW(Dyn) *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return NULL;
}

static bool needs_us(const struct dl_phdr_info *object)
{
    const ElfW(Dyn) *dynamic = dynamic_of(object);
    uintptr_t names = 0;
    for (const ElfW(Dyn) *entry = dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr + (entry->d_un.d_ptr < object->dlpi_addr) * object->dlpi_addr;
    for (const ElfW(Dyn) *entry = dynamic; names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strstr((char *)names + entry->d_un.d_val, LIBRARY_STEM))
            return true;
    return false;
}

/* The executable comes first, then the preloads, then what these need, and then all the rest. */
static int visit(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    const char *file = file_base_name(object->dlpi_name);
    if (dynamic_of(object) == _DYNAMIC)
        return 1;
    if (search->visited++ == 0)
        search->linked = needs_us(object);
    if (!search->first_copy && strcmp(file, LIBRARY_STEM ".so") == 0)
        search->first_copy = object->dlpi_name;
    search->after_libc |= strncmp(file, "libc.so", strlen("libc.so")) == 0 ||
                          strncmp(file, "ld-musl-", strlen("ld-musl-")) == 0;
    return 0;
}

enum arrival arrival_find(void)
{
    struct search search = {0};
    dl_iterate_phdr(visit, &search);
    if (search.first_copy)
        arrival_first_copy = dlopen(search.first_copy, RTLD_LAZY | RTLD_NOLOAD);
    if (search.after_libc)
        return ARRIVAL_OPENED;
    const char *preloads = getenv("LD_PRELOAD");
    return search.linked && !(preloads && strstr(preloads, LIBRARY_STEM)) ? ARRIVAL_LINKED
                                                                          : ARRIVAL_PRELOADED;
}

static int has_name(struct dl_phdr_info *object, size_t size, void *file_name)
{
    (void)size;
    return strcmp(file_base_name(object->dlpi_name), file_name) == 0;
}

bool arrival_has_module(const char *file_name)
{
    return dl_iterate_phdr(has_name, (void *)file_name) != 0;
}
