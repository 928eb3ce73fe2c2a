#include "cli/dump/core.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "cli/dump/library_image.h"
#include "lib/base/file.h"
#include "lib/clr/layout.h"

#define STATUS_THREAD_ID 32 /* in an NT_PRSTATUS note, which starts with a signal */
#define STATUS_REGISTERS 112
#define IDENTIFYING_BYTES 1024

static struct dump_range view(void *context, uint64_t address)
{
    const struct core *core = context;
    size_t count = VEC_COUNT_UP_TO(&core->ranges, start, address);
    struct dump_range range = count ? core->ranges.items[count - 1] : (struct dump_range){0};
    return address - range.start < range.size ? range : (struct dump_range){0};
}

/* A file on this machine stands in only if the core has its first bytes, which tell its build. */
static struct mapped_file open_stand_in(struct core *core, const char *path, const char *mapped_as)
{
    struct mapped_file file = mapped_file_open(path);
    const uint8_t *bytes = file.bytes.at;
    VEC_FOREACH (mapping, &core->mappings) {
        if (mapping->offset != 0 || strcmp(mapping->path, mapped_as) != 0)
            continue;
        struct dump_range range = view(core, mapping->start);
        uint64_t at = mapping->start - range.start;
        if (range.bytes && MIN(range.size - at, file.bytes.left) >= IDENTIFYING_BYTES &&
            memcmp(range.bytes + at, bytes, IDENTIFYING_BYTES) == 0 &&
            (memcmp(bytes, ELFMAG, SELFMAG) == 0 || memcmp(bytes, "MZ", 2) == 0))
            return file;
    }
    mapped_file_release(&file);
    return (struct mapped_file){0};
}

static void offer_runtime(void *context, const char *path)
{
    struct core *core = context;
    if (core->runtime_image.bytes)
        return;
    SCOPED(mapped_file) file = open_stand_in(core, path, core->target.runtime_path);
    core->runtime_image = library_image_load(file.bytes, core->target.runtime);
}

/* Most cores leave out the unchanged pages of libraries and assemblies. */
static struct dump_range view_in_file(struct core *core, uint64_t address)
{
    if (address - core->runtime_image.start < core->runtime_image.size)
        return core->runtime_image;
    size_t count = VEC_COUNT_UP_TO(&core->mappings, start, address);
    struct core_mapping *mapping = count ? &core->mappings.items[count - 1] : NULL;
    if (!mapping || address >= mapping->end)
        return (struct dump_range){0};
    if (!mapping->was_tried)
        mapping->file = open_stand_in(core, mapping->path, mapping->path);
    mapping->was_tried = true;
    struct cursor file = mapping->file.bytes;
    cursor_take(&file, mapping->offset);
    return (struct dump_range){mapping->start, MIN(file.left, mapping->end - mapping->start),
                               file.at};
}

static bool read_memory(void *context, uint64_t address, void *to, size_t size)
{
    for (uint8_t *out = to; size > 0;) {
        struct dump_range range = view(context, address);
        if (!range.bytes)
            range = view_in_file(context, address);
        uint64_t at = address - range.start;
        if (at >= range.size)
            return false;
        size_t part = MIN(size, range.size - at);
        memcpy(out, range.bytes + at, part);
        out += part;
        address += part;
        size -= part;
    }
    return true;
}

static void take_mappings(struct core *core, struct cursor note)
{
    uint64_t count = cursor_u64(&note);
    uint64_t page_size = cursor_u64(&note);
    struct cursor table = cursor_split(&note, MIN(count, note.left) * 3 * sizeof count);
    while (table.left > 0 && note.left > 0 && memchr(note.at, 0, note.left)) {
        struct core_mapping mapping = {.start = cursor_u64(&table)};
        mapping.end = cursor_u64(&table);
        mapping.offset = cursor_u64(&table) * page_size;
        mapping.path = (const char *)cursor_take(&note, strlen((const char *)note.at) + 1);
        VEC_PUSH(&core->mappings, mapping);
    }
}

static void take_notes(struct core *core, struct cursor notes)
{
    while (notes.left > 0) {
        Elf64_Nhdr header;
        cursor_copy(&notes, &header, sizeof header);
        cursor_take(&notes, (header.n_namesz + UINT64_C(3)) & ~UINT64_C(3));
        struct cursor note = cursor_split(&notes, header.n_descsz);
        cursor_take(&notes, -header.n_descsz & 3);
        if (header.n_type == NT_FILE) {
            take_mappings(core, note);
        } else if (header.n_type == NT_PRSTATUS && note.left > STATUS_REGISTERS) {
            struct cursor start = cursor_split(&note, STATUS_REGISTERS);
            uint32_t signal = cursor_u32(&start);
            cursor_take(&start, STATUS_THREAD_ID - sizeof signal);
            struct dump_os_thread thread = {.id = cursor_u32(&start)};
            thread.signal = signal < NSIG && signal != SIGSTOP ? (int)signal : 0;
            cursor_copy(&note, thread.registers, MIN(note.left, sizeof thread.registers));
            VEC_PUSH(&core->target.threads, thread);
        }
    }
}

static bool check_header(const Elf64_Ehdr *header, struct error *error)
{
    if (memcmp(header->e_ident, "MDMP", 4) == 0)
        return error_set(error, "it is a dump of Windows; open it there, with dotnet-dump");
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_CORE)
        return error_set(error, "it is not a dump of a Linux process; unpack it if it is "
                                "compressed, or take one with `selftrace dump collect`");
    if (header->e_ident[EI_CLASS] != ELFCLASS64 ||
        (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
        return error_set(error, "it is from neither x86-64 nor arm64; open it with dotnet-dump on "
                                "a machine of its kind");
    return true;
}

static bool take_segments(struct core *core, struct cursor bytes, const Elf64_Ehdr *header,
                          struct error *error)
{
    uint64_t count = header->e_phnum;
    if (count == PN_XNUM) {
        struct cursor section = bytes;
        cursor_take(&section, header->e_shoff + offsetof(Elf64_Shdr, sh_info));
        count = cursor_u32(&section);
    }
    struct cursor table = bytes;
    cursor_take(&table, header->e_phoff);
    for (uint64_t i = 0; i < count; i++) {
        Elf64_Phdr segment;
        cursor_copy(&table, &segment, sizeof segment);
        struct cursor rest = bytes;
        cursor_take(&rest, segment.p_filesz ? segment.p_offset : 0);
        struct cursor contents = cursor_split(&rest, segment.p_filesz);
        if (table.failed || contents.failed)
            return error_set(error,
                             "it is cut off after %zu bytes; copy it again, or take another where "
                             "the disk and `ulimit` leave room",
                             bytes.left);
        if (segment.p_type == PT_NOTE)
            take_notes(core, contents);
        else if (segment.p_type == PT_LOAD && contents.left > 0)
            VEC_PUSH(&core->ranges,
                     (struct dump_range){segment.p_vaddr, contents.left, contents.at});
    }
    return true;
}

static int by_start(const void *left, const void *right)
{
    return ORDER_OF(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool find_runtime(struct core *core, struct error *error)
{
    VEC_FOREACH (mapping, &core->mappings) {
        struct clr_exports exports;
        char magic[SELFMAG];
        if (mapping->offset != 0)
            continue;
        if (strcmp(file_base_name(mapping->path), "libcoreclr.so") == 0 ||
            (read_memory(core, mapping->start, magic, SELFMAG) && !memcmp(magic, ELFMAG, SELFMAG) &&
             clr_exports_find(&exports, &core->target.memory, mapping->start) &&
             exports.identity)) {
            core->target.runtime = mapping->start;
            core->target.runtime_path = mapping->path;
            offer_runtime(core, mapping->path);
            return true;
        }
    }
    return error_set(error, "it has no .NET runtime in it; open the dump of a native or a Native "
                            "AOT program with gdb or lldb");
}

bool core_parse(struct core *core, struct cursor bytes, struct error *error)
{
    Elf64_Ehdr header = {0};
    struct cursor start = bytes;
    cursor_copy(&start, &header, MIN(sizeof header, bytes.left));
    core->target.memory = (struct clr_target){
        .read = read_memory, .context = core, .is_arm64 = header.e_machine == EM_AARCH64};
    core->target.view = view;
    core->target.offer_runtime = offer_runtime;
    if (!check_header(&header, error) || !take_segments(core, bytes, &header, error))
        return false;
    if (core->target.threads.count == 0 || core->mappings.count == 0)
        return error_set(error, "it is damaged: it lists no threads or no files; take another");
    VEC_SORT(&core->ranges, by_start);
    VEC_SORT(&core->mappings, by_start);
    return find_runtime(core, error);
}

bool core_is_file(const char *path)
{
    Elf64_Ehdr header = {0};
    file_read_start(path, &header, sizeof header);
    return memcmp(header.e_ident, "MDMP", 4) == 0 ||
           (memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_CORE);
}

bool core_open(struct core *core, const char *path, struct error *error)
{
    *core = (struct core){0};
    if (access(path, R_OK) != 0)
        return error_set_system(error, errno, "cannot read %s", path);
    core->file = mapped_file_open(path);
    return core_parse(core, core->file.bytes, error) || error_prefix(error, "%s", path);
}

void core_release(struct core *core)
{
    VEC_FOREACH (mapping, &core->mappings)
        mapped_file_release(&mapping->file);
    VEC_RELEASE(&core->mappings);
    VEC_RELEASE(&core->ranges);
    VEC_RELEASE(&core->target.threads);
    free((void *)core->runtime_image.bytes);
    mapped_file_release(&core->file);
}
