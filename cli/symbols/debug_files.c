#include "cli/symbols/debug_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/symbols/debuginfod.h"
#include "cli/symbols/elf_symbols.h"
#include "cli/symbols/symbol_server.h"
#include "lib/base/file.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct search {
    const char *build_id;
    struct elf_symbols *found;
    char *other_build; /* a file of the right name that has another build id */
    bool skips_system;
};

static bool try_file(struct search *search, const char *format, ...) PRINTF_LIKE(2, 3);

/* True once a full symbol table is found. */
static bool try_file(struct search *search, const char *format, ...)
{
    SCOPED(buf) path = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&path, format, arguments);
    va_end(arguments);
    if (elf_symbols_read(search->found, buf_text(&path), search->build_id) == ELF_OTHER_BUILD &&
        !search->other_build)
        search->other_build = buf_take_text(&path);
    return search->found->complete;
}

static bool try_debug_link(struct search *search, const char *folder)
{
    char link[sizeof search->found->debug_link];
    memcpy(link, search->found->debug_link, sizeof link);
    return link[0] && (try_file(search, "%s/%s", folder, link) ||
                       try_file(search, "%s/.debug/%s", folder, link));
}

/* As gdb, debuginfod's cache, a build's output and dotnet-symbol lay files out. */
static bool try_folder(struct search *search, const char *folder, const char *name)
{
    const char *id = search->build_id;
    return try_file(search, "%s/.build-id/%.2s/%s.debug", folder, id, id + 2) ||
           try_file(search, "%s/%s/debuginfo", folder, id) ||
           try_file(search, "%s/%s", folder, name) || try_debug_link(search, folder) ||
           try_file(search, "%s/%s.debug", folder, name) ||
           try_file(search, "%s/%s.dbg", folder, name);
}

static bool try_folders(struct search *search, const char *list, const char *name)
{
    char *folders = list ? strdup(list) : NULL;
    char *rest = folders;
    bool found = false;
    for (const char *folder; !found && (folder = strsep(&rest, ":"));)
        found = try_folder(search, folder, name);
    free(folders);
    return found;
}

/* Reading the binary, if it is still there, tells the name of its debug file. */
static bool try_own_place(struct search *search, const char *path)
{
    if (path[0] != '/')
        return false;
    const char *id = search->build_id;
    char *folder = strndup(path, (size_t)(file_base_name(path) - path - 1));
    bool found = elf_symbols_read(search->found, path, id) == ELF_READ && search->found->complete;
    found = found || try_debug_link(search, folder) ||
            (!search->skips_system &&
             try_file(search, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
    free(folder);
    return found;
}

bool debug_files_gave_up(struct debug_files *files, const char *path, const struct error *error)
{
    bool has_failed = !path && error->code != ENOENT;
    if (has_failed)
        warnings_add(files->warnings, "%s", error->message);
    return has_failed;
}

static bool try_server(struct debug_files *files, struct search *search, const char *url,
                       bool *has_failed,
                       char *(*fetch)(const char *url, const char *build_id, struct error *error))
{
    if (!url || *has_failed)
        return false;
    struct error error;
    SCOPED_MEMORY char *path = fetch(url, search->build_id, &error);
    *has_failed = debug_files_gave_up(files, path, &error);
    return path && try_file(search, "%s", path);
}

static bool names_a_source(const struct debug_files *files)
{
    return files->folders || files->server || files->symbol_server;
}

static void find(struct debug_files *files, struct search *search, const char *path)
{
    const char *name = file_base_name(path);
    if (!try_own_place(search, path) && !try_folders(search, files->folders, name) &&
        !try_server(files, search, files->symbol_server, &files->symbol_server_failed,
                    symbol_server_fetch))
        try_server(files, search, files->server, &files->server_failed, debuginfod_fetch);
    /* Where names were looked for too, that search has the warning. */
    bool has_warned = search->found->wants_dwarf &&
                      map_find(&files->by_build_id, search->build_id, strlen(search->build_id));
    if (!search->found->complete && search->other_build && !has_warned)
        warnings_add(files->warnings, "%s is of another build than the traced %s, whose id is %s",
                     search->other_build, name, search->build_id);
    free(search->other_build);
}

const char *debug_files_symbol(struct debug_files *files, const char *build_id, const char *path,
                               uint64_t address)
{
    if (!names_a_source(files))
        return NULL;
    struct map_entry *entry = map_add(&files->by_build_id, build_id, strlen(build_id), NULL);
    if (!entry->pointer) {
        entry->pointer = calloc(1, sizeof(struct elf_symbols));
        find(files, &(struct search){.build_id = build_id, .found = entry->pointer}, path);
    }
    return elf_symbols_find(entry->pointer, address);
}

char *debug_files_dwarf(struct debug_files *files, const char *build_id, const char *path)
{
    SCOPED(elf_symbols) found = {.wants_dwarf = true};
    struct search search = {build_id, &found, .skips_system = !names_a_source(files)};
    SCOPED_MEMORY char *rooted = files->root ? text_format("%s%s", files->root, path) : NULL;
    if (!rooted || !try_own_place(&search, rooted))
        find(files, &search, path);
    else
        free(search.other_build);
    return found.complete ? buf_take_text(&found.names) : NULL;
}

int debug_file_open(const char *path)
{
    /* Opening a device or a FIFO can hang, or have an effect. */
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode)
               ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
               : -1;
}

void debug_files_release(struct debug_files *files)
{
    source_lines_release(&files->lines);
    MAP_FOREACH (entry, &files->by_build_id) {
        elf_symbols_release(entry->pointer);
        free(entry->pointer);
    }
    map_release(&files->by_build_id);
}
