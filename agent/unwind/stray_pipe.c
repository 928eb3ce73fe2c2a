#include "agent/unwind/stray_pipe.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/unwind/imports.h"
#include "lib/base/macros.h"

/* The places in a library's data that look like a pipe that is not open. */
struct search {
    uintptr_t symbol;
    int *pairs[16];
    size_t count;
    struct imports imports;
};

static pid_t first_user;

static bool has_symbol(const struct dl_phdr_info *info, uintptr_t symbol)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_LOAD &&
            symbol - info->dlpi_addr - info->dlpi_phdr[i].p_vaddr < info->dlpi_phdr[i].p_memsz)
            return true;
    return false;
}

static int find_pairs(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (!has_symbol(info, search->symbol))
        return 0;
    imports_init(&search->imports, info);
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
            continue;
        int *words = (int *)((info->dlpi_addr + segment->p_vaddr) / sizeof(int) * sizeof(int));
        for (size_t at = 0; at + 1 < segment->p_filesz / sizeof(int); at++)
            if (words[at] == -1 && words[at + 1] == -1 && search->count < COUNT_OF(search->pairs))
                search->pairs[search->count++] = &words[at];
    }
    return 1;
}

static bool is_one_pipe(const int ends[2])
{
    struct stat first;
    struct stat second;
    return ends[0] != ends[1] && fstat(ends[0], &first) == 0 && fstat(ends[1], &second) == 0 &&
           S_ISFIFO(first.st_mode) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int refuse_mincore(void *start, size_t size, unsigned char *states)
{
    if (gettid() != first_user)
        return mincore(start, size, states);
    errno = ENOSYS;
    return -1;
}

/* The first use also tries mincore, for which systemd's usual filter kills the process. */
static void without_mincore(const struct imports *imports, void (*first_use)(void))
{
    _Atomic uintptr_t *slot = imports->dynamic ? imports_find(imports, "mincore") : NULL;
    uintptr_t real = slot ? *slot : 0;
    first_user = gettid();
    if (slot)
        imports_set(imports, slot, (uintptr_t)refuse_mincore);
    first_use();
    if (slot)
        imports_set(imports, slot, real);
}

void without_stray_pipe(const void *symbol, void (*first_use)(void))
{
    struct search search = {.symbol = (uintptr_t)symbol};
    dl_iterate_phdr(find_pairs, &search);
    without_mincore(&search.imports, first_use);
    for (size_t i = 0; i < search.count; i++) {
        int *ends = search.pairs[i];
        if (!is_one_pipe(ends))
            continue;
        close(ends[0]);
        close(ends[1]);
        ends[0] = ends[1] = -1;
    }
}
