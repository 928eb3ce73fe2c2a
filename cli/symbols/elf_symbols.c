#include "cli/symbols/elf_symbols.h"

#include <gelf.h>
#include <stdio.h>

#include "cli/symbols/debug_files.h"
#include "lib/base/file.h"

static bool has_build_id(Elf_Data *notes, const char *wanted)
{
    GElf_Nhdr note;
    size_t name;
    size_t content;
    for (size_t at = 0; (at = gelf_getnote(notes, at, &note, &name, &content)) > 0;) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof "GNU" ||
            memcmp(bytes + name, "GNU", sizeof "GNU") != 0)
            continue;
        SCOPED(buf) hex = {0};
        for (size_t i = 0; i < note.n_descsz; i++)
            buf_printf(&hex, "%02x", bytes[content + i]);
        return strcmp(buf_text(&hex), wanted) == 0;
    }
    return false;
}

static void read_table(struct elf_symbols *symbols, Elf *elf, Elf_Data *table, size_t strings)
{
    const Elf_Data *names = elf_getdata(elf_getscn(elf, strings), NULL);
    if (!names || !names->d_buf)
        return;
    buf_put(&symbols->names, names->d_buf, names->d_size);
    buf_put_u8(&symbols->names, '\0');
    GElf_Sym symbol;
    for (int i = 0; i < INT32_MAX && gelf_getsym(table, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
            symbol.st_name == 0 || symbol.st_name >= names->d_size)
            continue;
        /* Of a function's aliases, the one with the latest `time` is found. */
        struct range range = {.start = symbol.st_value,
                              .end = symbol.st_value + MAX(symbol.st_size, 1),
                              .time = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
                              .name = symbol.st_name};
        VEC_PUSH(&symbols->functions.all, range);
    }
    ranges_index(&symbols->functions);
    symbols->complete = true;
}

static void read_debug_link(struct elf_symbols *symbols, const Elf_Data *link)
{
    size_t size = link->d_buf ? strnlen(link->d_buf, link->d_size) : 0;
    if (size > 0 && size < sizeof symbols->debug_link && !memchr(link->d_buf, '/', size))
        snprintf(symbols->debug_link, sizeof symbols->debug_link, "%.*s", (int)size,
                 (const char *)link->d_buf);
}

static enum elf_outcome read_elf(struct elf_symbols *symbols, Elf *elf, const char *build_id)
{
    size_t section_names;
    if (elf_kind(elf) != ELF_K_ELF || elf_getshdrstrndx(elf, &section_names) != 0)
        return ELF_UNREADABLE;
    bool same_build = false;
    bool has_dwarf = false;
    Elf_Data *table = NULL;
    const Elf_Data *link = NULL;
    size_t strings = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        const char *name = elf_strptr(elf, section_names, header.sh_name);
        Elf_Data *notes = header.sh_type == SHT_NOTE ? elf_getdata(section, NULL) : NULL;
        same_build = same_build || (notes && has_build_id(notes, build_id));
        has_dwarf |= name && header.sh_type != SHT_NOBITS && strcmp(name, ".debug_line") == 0;
        if (header.sh_type == SHT_SYMTAB && !symbols->wants_dwarf) {
            table = elf_getdata(section, NULL);
            strings = header.sh_link;
        } else if (name && strcmp(name, ".gnu_debuglink") == 0) {
            link = elf_getdata(section, NULL);
        }
    }
    if (!same_build)
        return ELF_OTHER_BUILD;
    if (link)
        read_debug_link(symbols, link);
    symbols->complete |= symbols->wants_dwarf && has_dwarf;
    if (table && !symbols->complete)
        read_table(symbols, elf, table, strings);
    return ELF_READ;
}

enum elf_outcome elf_symbols_read(struct elf_symbols *symbols, const char *path,
                                  const char *build_id)
{
    SCOPED_FD fd = debug_file_open(path);
    if (fd < 0)
        return ELF_UNREADABLE;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    enum elf_outcome outcome = elf ? read_elf(symbols, elf, build_id) : ELF_UNREADABLE;
    elf_end(elf);
    if (symbols->wants_dwarf && symbols->complete)
        buf_put_text(&symbols->names, path);
    return outcome;
}

const char *elf_symbols_find(const struct elf_symbols *symbols, uint64_t address)
{
    bool by_time;
    const struct range *function = ranges_find(&symbols->functions, address, 0, &by_time);
    return function ? (const char *)symbols->names.data + function->name : NULL;
}

void elf_symbols_release(struct elf_symbols *symbols)
{
    ranges_release(&symbols->functions);
    buf_release(&symbols->names);
}
