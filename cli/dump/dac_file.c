#include "cli/dump/dac_file.h"

#include <elf.h>
#include <errno.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "cli/symbols/elf_symbols.h"
#include "lib/base/file.h"
#include "lib/clr/layout.h"

#define DAC_NAME "libmscordaccore.so"
#define RUNTIME_NAME "libcoreclr.so"
#define IDENTITY_DAC 48 /* in DotNetRuntimeInfo: a length, and the build id of the right DAC */
#define MAX_ID 64
#define MAX_NOTES 1024 /* bytes of a segment, whose size the dump may lie about */

/* Of the target's runtime, and where that is part of its program, of its DAC. In hex, or empty. */
struct builds {
    struct buf runtime, dac;
};

static void builds_release(struct builds *builds)
{
    buf_release(&builds->runtime);
    buf_release(&builds->dac);
}

static void put_id(struct clr_reader *reader, uint64_t address, size_t size, struct buf *out)
{
    uint8_t id[MAX_ID];
    size = MIN(size, sizeof id);
    clr_read(reader, address, id, size);
    for (size_t i = 0; i < size && !reader->failed; i++)
        buf_printf(out, "%02x", id[i]);
}

static void read_builds(const struct dump_target *target, struct builds *builds)
{
    struct clr_reader reader = {.target = &target->memory};
    Elf64_Ehdr header;
    clr_read(&reader, target->runtime, &header, sizeof header);
    for (unsigned i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        clr_read(&reader, target->runtime + header.e_phoff + i * sizeof segment, &segment,
                 sizeof segment);
        for (uint64_t at = 0; segment.p_type == PT_NOTE && at < MIN(segment.p_filesz, MAX_NOTES) &&
                              !reader.failed;) {
            Elf64_Nhdr note;
            uint64_t address = target->runtime + segment.p_vaddr + at;
            clr_read(&reader, address, &note, sizeof note);
            uint64_t value = sizeof note + ((note.n_namesz + 3) & ~3U);
            if (note.n_type == NT_GNU_BUILD_ID && builds->runtime.size == 0)
                put_id(&reader, address + value, note.n_descsz, &builds->runtime);
            at += value + ((note.n_descsz + 3) & ~3U);
        }
    }
    struct clr_exports exports;
    if (clr_exports_find(&exports, &target->memory, target->runtime) && exports.identity)
        put_id(&reader, exports.identity + IDENTITY_DAC + 1,
               clr_read_number(&reader, exports.identity + IDENTITY_DAC, 1), &builds->dac);
}

static enum elf_outcome compare_build(const char *path, struct buf *id)
{
    SCOPED(elf_symbols) symbols = {0};
    return id->size ? elf_symbols_read(&symbols, path, buf_text(id)) : ELF_UNREADABLE;
}

char *dac_file_runtime(const char *dac)
{
    return text_format("%.*s" RUNTIME_NAME, (int)(file_base_name(dac) - dac), dac);
}

/* Unreadable where nothing tells whether it fits. */
static enum elf_outcome check_fit(const char *dac, struct builds *builds)
{
    SCOPED_MEMORY char *runtime = dac_file_runtime(dac);
    return builds->dac.size ? compare_build(dac, &builds->dac)
                            : compare_build(runtime, &builds->runtime);
}

static bool search_root(const char *root, struct builds *builds, struct buf *path)
{
    if (!root || *root != '/')
        return false;
    SCOPED_MEMORY char *pattern = text_format("%s/shared/Microsoft.NETCore.App/*/" DAC_NAME, root);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && path->size == 0; i++)
        if (check_fit(found.gl_pathv[i], builds) == ELF_READ)
            buf_put_text(path, found.gl_pathv[i]);
    globfree(&found);
    return path->size > 0;
}

static bool search_installed(struct builds *builds, struct buf *path)
{
    SCOPED(buf) registered = {0};
    file_text("/etc/dotnet/install_location", &registered);
    registered.size = strcspn(buf_text(&registered), "\n");
    SCOPED_MEMORY char *own = text_format("%s/.dotnet", getenv("HOME") ? getenv("HOME") : "");
    const char *roots[] = {getenv("DOTNET_ROOT"), buf_text(&registered), "/usr/share/dotnet",
                           "/usr/lib/dotnet",     "/usr/lib64/dotnet",   own};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (search_root(roots[i], builds, path))
            return true;
    SCOPED_MEMORY char *folders = strdup(getenv("PATH") ? getenv("PATH") : "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        SCOPED_MEMORY char *link = text_format("%s/dotnet", folder);
        SCOPED_MEMORY char *host = *folder == '/' ? realpath(link, NULL) : NULL;
        if (host)
            *strrchr(host, '/') = '\0';
        if (search_root(host, builds, path))
            return true;
    }
    return false;
}

bool dac_file_choose(const struct dump_target *target, const char *given, struct buf *path,
                     struct error *error)
{
    struct utsname system;
    const char *machine = target->memory.is_arm64 ? "aarch64" : "x86_64";
    if (uname(&system) == 0 && strcmp(system.machine, machine) != 0)
        return error_set(error, "the process ran on %s; analyze it on such a machine", machine);
    SCOPED(builds) builds = {0};
    read_builds(target, &builds);
    if (!given)
        return search_installed(&builds, path) ||
               error_set(error,
                         "no installed .NET runtime is the one that the process had (%.300s, build "
                         "id %s); install that one or set DOTNET_ROOT, or name its " DAC_NAME
                         " with --dac if you trust it",
                         target->runtime_path,
                         builds.runtime.size ? buf_text(&builds.runtime) : "unknown");
    struct stat status;
    SCOPED_MEMORY char *whole = *given == '/' ? text_format("%s", given) : realpath(given, NULL);
    if (!whole || stat(whole, &status) != 0)
        return error_set_system(error, errno, "--dac %s", given);
    buf_printf(path, "%s%s", whole, S_ISDIR(status.st_mode) ? "/" DAC_NAME : "");
    return check_fit(buf_text(path), &builds) != ELF_OTHER_BUILD ||
           error_set(error, "--dac %s is of another build of the runtime; name the one of %.300s",
                     given, target->runtime_path);
}
