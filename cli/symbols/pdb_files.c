#include "cli/symbols/pdb_files.h"

#include <ctype.h>
#include <strings.h>

#include "cli/symbols/debug_files.h"
#include "cli/symbols/mapped_file.h"
#include "cli/symbols/pdb_containers.h"
#include "cli/symbols/symbol_server.h"
#include "lib/base/file.h"
#include "lib/clr/bundle.h"

#define GUID_DIGITS 32

struct search {
    struct debug_files *files;
    const struct managed_place *place;
    struct pdb_file *found;
    const char *name;        /* the PDB's, without `.pdb` */
    struct buf *other_build; /* a file that is or holds a PDB of that name, with another id */
};

static bool has_id(const struct pdb *pdb, const char *id)
{
    SCOPED(buf) hex = {0};
    for (size_t i = 0; i < PDB_ID_SIZE; i++)
        buf_printf(&hex, "%02x", pdb->id[i]);
    return strcasecmp(buf_text(&hex), id) == 0;
}

/* Of a PDB or of an assembly. */
static bool try_bytes(struct search *search, struct cursor bytes, const char *path)
{
    struct pdb_file *found = search->found;
    if (!assembly_unpack_pdb(bytes, &found->bytes)) {
        if (!pdb_open(&found->pdb, bytes))
            return false;
        buf_clear(&found->bytes);
        buf_put(&found->bytes, bytes.at, bytes.left);
    }
    if (!pdb_open(&found->pdb, cursor_over(found->bytes.data, found->bytes.size)))
        return false;
    bool is_same = has_id(&found->pdb, search->place->pdb_id);
    if (!is_same && search->other_build->size == 0)
        buf_put_text(search->other_build, path);
    return is_same;
}

static bool try_bundle(struct search *search, const struct mapped_file *file, const char *path)
{
    int fd = debug_file_open(path);
    uint64_t header = fd >= 0 ? bundle_find_header(fd) : 0;
    file_close(fd);
    bool found = false;
    for (int i = 0; i < 2 && header != 0 && !found; i++) {
        SCOPED(buf) room = {0};
        SCOPED_MEMORY char *name = text_format("%s.%s", search->name, i == 0 ? "pdb" : "dll");
        found = try_bytes(search, bundle_find_file(file->bytes, header, name, &room), path);
    }
    return found;
}

static bool try_file(struct search *search, const char *format, ...) PRINTF_LIKE(2, 3);

static bool try_file(struct search *search, const char *format, ...)
{
    SCOPED(buf) path = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&path, format, arguments);
    va_end(arguments);
    SCOPED(mapped_file) file = mapped_file_open(buf_text(&path));
    return try_bytes(search, file.bytes, buf_text(&path)) ||
           try_bundle(search, &file, buf_text(&path));
}

/* Its path in a symbol store, which has the GUID as text does. The caller frees it. */
static char *key_of(const struct search *search)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char guid[GUID_DIGITS + 1] = "";
    for (size_t i = 0; i < GUID_DIGITS; i++)
        guid[i] = (char)tolower(search->place->pdb_id[2 * (size_t)order[i / 2] + i % 2]);
    SCOPED_MEMORY char *lower = strdup(search->name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return text_format("%s.pdb/%sFFFFFFFF/%s.pdb", lower, guid, lower);
}

/* As a build's output and a symbol store lay files out. */
static bool try_folder(struct search *search, const char *folder)
{
    SCOPED_MEMORY char *key = key_of(search);
    return try_file(search, "%s/%s.pdb", folder, search->name) ||
           try_file(search, "%s/%s", folder, file_base_name(search->place->module_path)) ||
           try_file(search, "%s/%s", folder, key);
}

static bool check_served(const char *path, const char *id, struct error *error)
{
    SCOPED(mapped_file) file = mapped_file_open(path);
    struct pdb pdb;
    return (pdb_open(&pdb, file.bytes) && has_id(&pdb, id)) ||
           error_set(error, "what it has for the PDB id %s is no PDB of that build", id);
}

static bool try_server(struct search *search)
{
    struct debug_files *files = search->files;
    if (!files->symbol_server || files->symbol_server_failed)
        return false;
    SCOPED_MEMORY char *key = key_of(search);
    const struct served_file wanted = {key, search->place->pdb_id, "pdb", check_served};
    struct error error;
    SCOPED_MEMORY char *path = symbol_server_get(files->symbol_server, &wanted, &error);
    files->symbol_server_failed = debug_files_gave_up(files, path, &error);
    return path && try_file(search, "%s", path);
}

static bool try_own_place(struct search *search, const char *root)
{
    const char *module = search->place->module_path;
    int folder_size = (int)(file_base_name(module) - module);
    return module[0] == '/' &&
           (try_file(search, "%s%.*s%s.pdb", root, folder_size, module, search->name) ||
            try_file(search, "%s%s", root, module));
}

static bool try_folders(struct search *search, const char *list)
{
    bool found = false;
    SCOPED(buf) folder = {0};
    for (size_t size; list && *list && !found; list += size + (list[size] == ':')) {
        size = strcspn(list, ":");
        buf_clear(&folder);
        buf_put(&folder, list, size);
        found = try_folder(search, buf_text(&folder));
    }
    return found;
}

bool pdb_file_find(struct pdb_file *found, struct debug_files *files,
                   const struct managed_place *place)
{
    const char *built = place->pdb_path ? place->pdb_path : "";
    const char *file = source_file_name(built[0] ? built : place->module_path);
    const char *dot = strrchr(file, '.');
    SCOPED(buf) name = {0}, other_build = {0};
    buf_put(&name, file, dot ? (size_t)(dot - file) : strlen(file));
    struct search search = {files, place, found, buf_text(&name), &other_build};
    if (try_own_place(&search, "") || (files->root && try_own_place(&search, files->root)) ||
        try_folders(&search, files->folders))
        return true;
    /* The compiler's own copy may be of any later build, which is no cause for a warning. */
    bool has_other = other_build.size > 0;
    if ((built[0] == '/' && try_file(&search, "%s", built)) || try_server(&search))
        return true;
    if (has_other)
        warnings_add(files->warnings,
                     "%s is of another build than the traced %s, so it gives no lines",
                     buf_text(&other_build), search.name);
    return false;
}
