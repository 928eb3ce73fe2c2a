/* The keys are those of SSQP_Key_Conventions.md in dotnet/symstore. */
#include "cli/symbols/symbol_server.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/authorities.h"
#include "cli/base/late_library.h"
#include "cli/base/output_file.h"
#include "cli/symbols/elf_symbols.h"

#define LIBRARY "libcurl.so.4"
#define ID_DIGITS 40 /* a shorter id is filled up with zeros */
#define PATIENCE_S 15L
#define MOST_REDIRECTS 5L

/* From curl.h, which a build need not have. */
enum {
    SET_FILE = 10001,
    SET_URL = 10002,
    SET_USER_AGENT = 10018,
    SET_CA_FILE = 10065,
    SET_LEAST_SPEED = 19,
    SET_LEAST_SPEED_TIME = 20,
    SET_FAIL_ON_STATUS = 45,
    SET_FOLLOW = 52,
    SET_MOST_REDIRECTS = 68,
    SET_CONNECT_TIMEOUT = 78,
    GET_STATUS = 0x200002,
    STATUS_NOT_FOUND = 404,
};

struct curl {
    void *(*init)(void);
    int (*set)(void *handle, int option, ...);
    int (*get)(void *handle, int what, ...);
    int (*perform)(void *handle);
    void (*cleanup)(void *handle);
    const char *(*describe)(int code);
};

static bool load(struct curl *curl)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    return late_library_find(library, "curl_easy_init", &curl->init) &&
           late_library_find(library, "curl_easy_setopt", &curl->set) &&
           late_library_find(library, "curl_easy_getinfo", &curl->get) &&
           late_library_find(library, "curl_easy_perform", &curl->perform) &&
           late_library_find(library, "curl_easy_cleanup", &curl->cleanup) &&
           late_library_find(library, "curl_easy_strerror", &curl->describe);
}

static bool download(const char *url, FILE *to, struct error *error)
{
    static const long numbers[][2] = {{SET_FAIL_ON_STATUS, 1},
                                      {SET_FOLLOW, 1},
                                      {SET_MOST_REDIRECTS, MOST_REDIRECTS},
                                      {SET_CONNECT_TIMEOUT, PATIENCE_S},
                                      {SET_LEAST_SPEED, 1},
                                      {SET_LEAST_SPEED_TIME, PATIENCE_S}};
    struct curl curl;
    void *handle = load(&curl) ? curl.init() : NULL;
    if (!handle)
        return error_set(error, "it needs " LIBRARY);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        curl.set(handle, (int)numbers[i][0], numbers[i][1]);
    SCOPED(buf) room = {0};
    const char *ca_file = authorities_find(NULL, &room);
    if (ca_file)
        curl.set(handle, SET_CA_FILE, ca_file);
    curl.set(handle, SET_USER_AGENT, "selftrace/" SELFTRACE_VERSION);
    curl.set(handle, SET_URL, url);
    curl.set(handle, SET_FILE, to);
    int code = curl.perform(handle);
    long status = 0;
    curl.get(handle, GET_STATUS, &status);
    curl.cleanup(handle);
    if (status == STATUS_NOT_FOUND)
        return error_set_system(error, ENOENT, "status %ld", status);
    if (status > 200)
        return error_set(error, "it answered with status %ld", status);
    return code == 0 || error_set(error, "%s", curl.describe(code));
}

static bool put_cache_folder(struct buf *path, struct error *error)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache && cache[0] == '/')
        buf_put_text(path, cache);
    else if (home && home[0] == '/')
        buf_printf(path, "%s/.cache", home);
    else
        return error_set(error, "set XDG_CACHE_HOME or HOME, where its files are kept");
    for (const char *const *part = (const char *const[]){"", "/selftrace", "/symbols", NULL}; *part;
         part++) {
        buf_put_text(path, *part);
        if (mkdir(buf_text(path), 0700) != 0 && errno != EEXIST)
            return error_set(error, "cannot make %s: %s", buf_text(path), error_text(errno));
    }
    return true;
}

static bool fill_cache(const char *url, const struct served_file *wanted, struct buf *path,
                       struct error *error)
{
    if (!put_cache_folder(path, error))
        return false;
    buf_printf(path, "/%s.%s", wanted->id, wanted->extension);
    if (access(buf_text(path), R_OK) == 0)
        return true;
    SCOPED(buf) address = {0};
    buf_printf(&address, "%.*s/", (int)strlen(url) - (url[strlen(url) - 1] == '/'), url);
    for (const unsigned char *at = (const unsigned char *)wanted->key; *at; at++)
        buf_printf(&address, isalnum(*at) || strchr("/._-", *at) ? "%c" : "%%%02X", *at);
    struct output_file file;
    if (!output_file_open(&file, buf_text(path), error))
        return false;
    bool ok = download(buf_text(&address), file.stream, error) &&
              (fflush(file.stream) == 0 ||
               error_set_system(error, errno, "cannot write %s", file.path)) &&
              wanted->check(file.temporary ? file.temporary : file.path, wanted->id, error);
    return output_file_close(&file, ok, error);
}

char *symbol_server_get(const char *url, const struct served_file *wanted, struct error *error)
{
    SCOPED(buf) path = {0};
    if (fill_cache(url, wanted, &path, error))
        return buf_take_text(&path);
    error_prefix(error, "cannot get symbols from %s", url);
    return NULL;
}

static bool check_elf(const char *path, const char *build_id, struct error *error)
{
    SCOPED(elf_symbols) symbols = {0};
    return elf_symbols_read(&symbols, path, build_id) == ELF_READ ||
           error_set(error, "what it has for the build id %s is no ELF file of that build",
                     build_id);
}

char *symbol_server_fetch(const char *url, const char *build_id, struct error *error)
{
    SCOPED(buf) key = {0};
    buf_printf(&key, "_.debug/elf-buildid-sym-%s", build_id);
    for (size_t digits = strlen(build_id); digits < ID_DIGITS; digits++)
        buf_put_u8(&key, '0');
    buf_put_text(&key, "/_.debug");
    return symbol_server_get(
        url, &(struct served_file){buf_text(&key), build_id, "debug", check_elf}, error);
}
