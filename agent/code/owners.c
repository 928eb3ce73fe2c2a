#include "agent/code/owners.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/listing.h"
#include "lib/base/program_name.h"
#include "lib/clr/bundle.h"
#include "lib/clr/deps.h"

#define SUFFIX ".deps.json"
#define MAX_DEPS_SIZE (4U << 20)
#define MAX_COMMAND_SIZE (1U << 20)
#define MAX_WORDS 32
#define MAX_FILES_IN_FOLDER 32
/* A host that loads plug-ins from ever new folders starts afresh at this many names. */
#define MAX_REMEMBERED 16384

static struct {
    struct map by_name;
    struct map folders; /* that were read */
    bool has_read_bundle;
} owners;

static void read_deps(int fd, uint64_t offset, uint64_t size)
{
    SCOPED_MEMORY uint8_t *json = size > 0 && size <= MAX_DEPS_SIZE ? malloc(size) : NULL;
    if (json && pread(fd, json, size, (off_t)offset) == (ssize_t)size)
        clr_deps_read(&owners.by_name, cursor_over(json, size));
}

static void read_bundle(void)
{
    SCOPED_FD fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct bundle_place deps = bundle_find_deps(fd);
    read_deps(fd, deps.offset, deps.size);
}

static void read_folder(const char *folder)
{
    struct listing listing;
    if (!listing_open(&listing, AT_FDCWD, folder, 0))
        return;
    unsigned count = 0;
    for (const char *file; count < MAX_FILES_IN_FOLDER && (file = listing_next(&listing));) {
        size_t size = strlen(file) - MIN(strlen(file), strlen(SUFFIX));
        if (strcmp(file + size, SUFFIX) != 0)
            continue;
        count++;
        /* Only a program or a plug-in has such a file, whatever that calls it. */
        clr_deps_add(&owners.by_name, cursor_over(file, size), SELFTRACE_OWNER_USER);
        SCOPED_FD fd = openat(listing.fd, file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        struct stat status;
        if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
            read_deps(fd, 0, (uint64_t)status.st_size);
    }
    listing_close(&listing);
}

enum selftrace_owner owners_find(const char *path, struct cursor *name)
{
    const char *file = file_base_name(path);
    size_t length = program_assembly_length(file);
    *name = cursor_over(file, length);
    if (length == 0)
        return SELFTRACE_OWNER_UNKNOWN;
    if (strstr(path, "/shared/Microsoft.NETCore.App/") ||
        strstr(path, "/shared/Microsoft.AspNetCore.App/"))
        return SELFTRACE_OWNER_FRAMEWORK;
    if (owners.by_name.count + owners.folders.count > MAX_REMEMBERED) {
        map_clear(&owners.by_name);
        map_clear(&owners.folders);
        owners.has_read_bundle = false;
    }
    if (!owners.has_read_bundle)
        read_bundle();
    owners.has_read_bundle = true;

    /* A package's assembly for one platform lies below the folder that lists it. */
    const char *below = strstr(path, "/runtimes/");
    const char *end = below && strstr(below, "/lib/") ? below : file;
    bool is_new = false;
    const struct map_entry *folder = map_add(&owners.folders, path, (size_t)(end - path), &is_new);
    if (folder && is_new && end != path)
        read_folder(map_key(&owners.folders, folder));
    const struct map_entry *known = map_find(&owners.by_name, file, length);
    return known ? (enum selftrace_owner)known->value : SELFTRACE_OWNER_UNKNOWN;
}

bool owners_program_has(const char *assembly)
{
    char executable[PATH_MAX] = "", *words[MAX_WORDS];
    int count = 0;
    SCOPED(buf) command = {0};
    SCOPED(buf) path = {0};
    struct error error;
    if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0 ||
        !file_read("/proc/self/cmdline", MAX_COMMAND_SIZE, &command, &error) ||
        !buf_text(&command)[0])
        return false;
    for (size_t at = 0; at < command.size && count < MAX_WORDS; at += strlen(words[count++]) + 1)
        words[count] = (char *)command.data + at;
    const char *entry = strcmp(file_base_name(executable), "dotnet") == 0
                            ? program_entry_assembly(count, words)
                            : executable;
    if (!entry)
        return false;
    buf_printf(&path, "%s%.*s%s.dll", entry[0] == '/' ? "" : "./",
               (int)(file_base_name(entry) - entry), entry, assembly);
    return owners_find(buf_text(&path), &(struct cursor){0}) != SELFTRACE_OWNER_UNKNOWN;
}
