/* The functions that an ELF file names. All zeros is an empty table. */
#pragma once

#include "cli/symbols/ranges.h"
#include "lib/base/buf.h"

struct elf_symbols {
    /* Set it to read no names: a file is then complete with DWARF, and `names` is its path. */
    bool wants_dwarf;
    struct ranges functions; /* `name` is an offset in `names` */
    struct buf names;
    bool complete;        /* the file has a symbol table, and so is not stripped */
    char debug_link[256]; /* the name of its debug file, or "" */
};

enum elf_outcome {
    ELF_READ,
    ELF_UNREADABLE,
    ELF_OTHER_BUILD,
};

/* Reads nothing unless the file's build id is this one, in hex. */
enum elf_outcome elf_symbols_read(struct elf_symbols *symbols, const char *path,
                                  const char *build_id);
/* Or NULL. */
const char *elf_symbols_find(const struct elf_symbols *symbols, uint64_t address);
void elf_symbols_release(struct elf_symbols *symbols);
