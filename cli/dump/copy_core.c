#include "cli/dump/copy_core.h"

#include <elf.h>
#include <errno.h>
#include <sys/procfs.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/output_file.h"
#include "cli/base/output_path.h"
#include "cli/dump/copy.h"
#include "cli/dump/examine.h"
#include "lib/base/file.h"
#include "lib/dump/estimate.h"

#define PAGE 4096
#define LONGEST_DUMP_S 3600

struct writing {
    struct dump_copy copy;
    const struct target *process;
    enum dump_type type;
    struct output_file file;
};

/* A Heap dump has of a library's code only the start, which tells its build. */
static uint64_t kept_size(const struct writing *writing, const struct maps_entry *entry)
{
    uint64_t size = entry->end - entry->start;
    bool is_code = entry->executable && !entry->writable && strstr(entry->name, ".so");
    return writing->type == DUMP_HEAP && is_code ? (entry->offset == 0 ? PAGE : 0) : size;
}

static void put_note(struct buf *out, uint32_t type, const void *bytes, size_t size)
{
    buf_put(out, &(Elf64_Nhdr){sizeof "CORE", (uint32_t)size, type}, sizeof(Elf64_Nhdr));
    buf_put(out, "CORE\0\0\0", 8);
    buf_put(out, bytes, size);
    buf_put(out, "\0\0", -size & 3);
}

static void put_files(struct buf *out, const struct copy_memory *memory)
{
    SCOPED(buf) table = {0}, names = {0};
    uint64_t count = 0;
    buf_put_u64(&table, count);
    buf_put_u64(&table, PAGE);
    VEC_FOREACH (region, &memory->regions) {
        const struct maps_entry *entry = &region->entry;
        if (entry->name[0] != '/' || has_prefix(entry->name, "/memfd:"))
            continue;
        buf_put(&table, (uint64_t[]){entry->start, entry->end, entry->offset / PAGE}, 24);
        buf_put(&names, entry->name, strlen(entry->name) + 1);
        count++;
    }
    memcpy(table.data, &count, sizeof count);
    buf_put(&table, names.data, names.size);
    put_note(out, NT_FILE, table.data, table.size);
}

static void put_notes(struct buf *out, const struct writing *writing)
{
    struct elf_prpsinfo process = {.pr_sname = 'R', .pr_pid = writing->process->inner_pid};
    memcpy(process.pr_fname, writing->process->name, sizeof process.pr_fname - 1);
    put_note(out, NT_PRPSINFO, &process, sizeof process);
    SCOPED(buf) vector = {0};
    SCOPED_MEMORY char *path = text_format("/proc/%d/auxv", writing->process->pid);
    file_text(path, &vector);
    put_note(out, NT_AUXV, vector.data, vector.size);
    put_files(out, &writing->copy.memory);
    VEC_FOREACH (thread, &writing->copy.target.threads) {
        struct elf_prstatus status = {.pr_pid = (pid_t)thread->id};
        put_note(out, NT_PRSTATUS, &status, sizeof status);
    }
}

/* All that comes before the memory. */
static bool put_start(struct buf *out, const struct writing *writing, struct error *error)
{
    size_t count = writing->copy.memory.regions.count + 1;
    if (count >= PN_XNUM)
        return error_set(error, "the process has too many mappings; take the dump with a pause");
    Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                     EV_CURRENT, ELFOSABI_LINUX},
                         .e_type = ET_CORE,
                         .e_machine = writing->copy.target.memory.is_arm64 ? EM_AARCH64 : EM_X86_64,
                         .e_version = EV_CURRENT,
                         .e_phoff = sizeof header,
                         .e_ehsize = sizeof header,
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = (uint16_t)count};
    SCOPED(buf) notes = {0};
    put_notes(&notes, writing);
    uint64_t at = sizeof header + count * sizeof(Elf64_Phdr);
    while ((at + notes.size) % PAGE != 0)
        at += 4;
    buf_put(out, &header, sizeof header);
    buf_put(out, &(Elf64_Phdr){.p_type = PT_NOTE, .p_offset = at, .p_filesz = notes.size},
            sizeof(Elf64_Phdr));
    uint64_t offset = at + notes.size;
    VEC_FOREACH (region, &writing->copy.memory.regions) {
        const struct maps_entry *entry = &region->entry;
        uint64_t size = kept_size(writing, entry);
        uint32_t rights = PF_R | (entry->writable ? PF_W : 0) | (entry->executable ? PF_X : 0);
        buf_put(out, &(Elf64_Phdr){PT_LOAD, rights, offset, entry->start, 0, size, size, PAGE},
                sizeof(Elf64_Phdr));
        offset += size;
    }
    while (out->size < at)
        buf_put_u8(out, 0);
    buf_put(out, notes.data, notes.size);
    return true;
}

/* Stacks are mostly zeros, which become holes where the file can have them. */
static bool write_sparse(struct output_file *file, const uint8_t *bytes, size_t size, bool is_last,
                         struct error *error)
{
    bool is_empty = !is_last && bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
    return (is_empty && file->temporary && fseeko(file->stream, (off_t)size, SEEK_CUR) == 0) ||
           output_file_write(file, bytes, size, error);
}

static bool write_core(struct dump_process *process, void *context, FILE *unused,
                       struct error *error)
{
    (void)process, (void)unused;
    static uint8_t chunk[COPY_CHUNK];
    struct writing *writing = context;
    SCOPED(buf) start = {0};
    if (!put_start(&start, writing, error) ||
        !output_file_write(&writing->file, start.data, start.size, error))
        return false;
    VEC_FOREACH (region, &writing->copy.memory.regions) {
        for (uint64_t at = 0, size = kept_size(writing, &region->entry); at < size;
             at += COPY_CHUNK) {
            copy_memory_take(&writing->copy.memory, region, at, chunk);
            if (!write_sparse(&writing->file, chunk, MIN(size - at, COPY_CHUNK),
                              size - at <= COPY_CHUNK, error))
                return false;
        }
    }
    return true;
}

static bool check_room(const struct target *process, const char *path, struct error *error)
{
    struct dump_estimate estimate;
    SCOPED(container) own = {0};
    SCOPED(buf) folder = {0};
    container_init(&own, 0, getenv(CONTAINER_STAND_IN_VARIABLE));
    output_path_folder(&folder, path);
    return dump_estimate_process(&estimate, process->pid, DUMP_HEAP, error) &&
           dump_estimate_fits(&(struct dump_estimate){.file_bytes = estimate.file_bytes},
                              buf_text(&folder), container_memory_room(&own), error);
}

bool dump_collect_from_copy(struct runtime *runtime, const struct dump_request *request,
                            struct error *error)
{
    struct writing writing = {.process = &runtime->target, .type = request->type};
    if ((runtime->target.pid != 0 && !check_room(&runtime->target, request->path, error)) ||
        !output_file_open(&writing.file, request->path, error))
        return false;
    bool ok = dump_copy_open(&writing.copy, runtime, LONGEST_DUMP_S, error);
    if (ok)
        command_say("writing from a copy of %s, which stopped for %u ms", runtime->target.program,
                    writing.copy.pause_ms);
    struct dump_question question = {writing.copy.dac, write_core, .context = &writing};
    ok = dump_copy_close(&writing.copy, ok && dump_examine(&writing.copy.target, &question, error),
                         error);
    ok = output_file_close(&writing.file, ok, error);
    if (ok)
        command_say("wrote %s", request->path);
    return ok;
}
