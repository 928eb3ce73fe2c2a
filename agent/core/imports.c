#include "agent/core/imports.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/macros.h"

bool imports_init(struct imports *imports, const struct dl_phdr_info *object)
{
    *imports = (struct imports){.base = object->dlpi_addr};
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = imports->base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) {
            imports->size = segment->p_vaddr + segment->p_memsz;
            if ((segment->p_flags & PF_W) && imports->data_start == 0)
                imports->data_start = start;
        } else if (segment->p_type == PT_DYNAMIC) {
            imports->dynamic = (const Elf64_Dyn *)start;
        } else if (segment->p_type == PT_GNU_RELRO) {
            imports->sealed_start = start;
            imports->sealed_end = start + segment->p_memsz;
        }
    }
    return imports->dynamic != NULL;
}

static uint64_t dynamic_value(const struct imports *imports, int64_t tag)
{
    for (const Elf64_Dyn *entry = imports->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the base to these entries, and other loaders do not. */
static const void *dynamic_table(const struct imports *imports, int64_t tag)
{
    uint64_t value = dynamic_value(imports, tag);
    bool is_address = value == 0 || value - imports->base < imports->size;
    return (const void *)(is_address ? value : imports->base + value);
}

void imports_visit(const struct imports *imports,
                   void (*visit)(const struct imports *, const struct import *, void *context),
                   void *context)
{
    const Elf64_Sym *symbols = dynamic_table(imports, DT_SYMTAB);
    const char *names = dynamic_table(imports, DT_STRTAB);
    /* A library that was built with -fno-plt has its calls among its data. */
    for (int is_call = 1; is_call >= 0 && symbols && names; is_call--) {
        const Elf64_Rela *rows = dynamic_table(imports, is_call ? DT_JMPREL : DT_RELA);
        size_t count = dynamic_value(imports, is_call ? DT_PLTRELSZ : DT_RELASZ) / sizeof *rows;
        /* The relocations without a symbol come first, and may be many. */
        for (size_t i = is_call ? 0 : dynamic_value(imports, DT_RELACOUNT); rows && i < count;
             i++) {
            const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(rows[i].r_info)];
            uintptr_t slot = imports->base + rows[i].r_offset;
            uintptr_t own = symbol->st_shndx == SHN_UNDEF ? 0 : imports->base + symbol->st_value;
            if (symbol != symbols && slot >= imports->data_start && slot % sizeof slot == 0)
                visit(imports,
                      &(struct import){names + symbol->st_name, (_Atomic uintptr_t *)slot, own,
                                       is_call},
                      context);
        }
    }
}

static void keep_first(const struct imports *imports, const struct import *import, void *context)
{
    (void)imports;
    struct import *found = context;
    if (!found->slot && strcmp(import->name, found->name) == 0)
        *found = *import;
}

bool imports_look_up(const struct imports *imports, const char *name, struct import *found)
{
    *found = (struct import){.name = name};
    imports_visit(imports, keep_first, found);
    return found->slot != NULL;
}

_Atomic uintptr_t *imports_find(const struct imports *imports, const char *name)
{
    struct import found;
    imports_look_up(imports, name, &found);
    return found.slot;
}

/* From the last bucket's chain of the GNU table, whose end has its lowest bit set. */
static size_t count_symbols(const struct imports *imports)
{
    const uint32_t *classic = dynamic_table(imports, DT_HASH);
    const uint32_t *gnu = dynamic_table(imports, DT_GNU_HASH);
    if (classic || !gnu)
        return classic ? classic[1] : 0;
    uint32_t bucket_count = gnu[0], first = gnu[1], last = 0;
    const uint32_t *buckets = gnu + 4 + 2 * (size_t)gnu[2];
    for (uint32_t i = 0; i < bucket_count; i++)
        last = MAX(last, buckets[i]);
    if (last < first)
        return 0;
    while (!(buckets[bucket_count + last - first] & 1))
        last++;
    return (size_t)last + 1;
}

bool imports_defines(const struct imports *imports, const char *name)
{
    const Elf64_Sym *symbols = dynamic_table(imports, DT_SYMTAB);
    const char *names = dynamic_table(imports, DT_STRTAB);
    for (size_t i = symbols && names ? count_symbols(imports) : 0; i-- > 0;)
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0)
            return true;
    return false;
}

bool imports_set(const struct imports *imports, _Atomic uintptr_t *slot, uintptr_t function)
{
    if (*slot == function)
        return true;
    /* The loader seals whole pages only, and rounds both ends down. */
    uintptr_t page_size = (uintptr_t)getpagesize();
    uintptr_t page = (uintptr_t)slot & -page_size;
    uintptr_t end = page + page_size;
    bool sealed = end > imports->sealed_start && end <= imports->sealed_end;
    if (sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    *slot = function;
    if (sealed)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}
