/* elfutils' client is loaded only when it is asked for: with its libcurl, it would slow each start.
 */
#include "cli/symbols/debuginfod.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/base/late_library.h"

#define LIBRARY "libdebuginfod.so.1"

struct client {
    void *(*begin)(void);
    /* A size of 0 means that the id is in hex. Gives a descriptor, or a negative errno value. */
    int (*find_debuginfo)(void *client, const char *build_id, int size, char **path);
    void (*end)(void *client);
};

char *debuginfod_fetch(const char *url, const char *build_id, struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    struct client client;
    if (!late_library_find(library, "debuginfod_begin", &client.begin) ||
        !late_library_find(library, "debuginfod_find_debuginfo", &client.find_debuginfo) ||
        !late_library_find(library, "debuginfod_end", &client.end)) {
        error_set(error, "--debuginfod needs " LIBRARY ", which elfutils provides");
        return NULL;
    }
    /* The library takes its servers from here alone, so this also replaces the environment's. */
    void *session = setenv("DEBUGINFOD_URLS", url, 1) == 0 ? client.begin() : NULL;
    char *path = NULL;
    int fd = session ? client.find_debuginfo(session, build_id, 0, &path) : -ENOMEM;
    if (session)
        client.end(session);
    if (fd < 0) {
        error_set_system(error, -fd, "cannot get symbols from %s", url);
        return NULL;
    }
    close(fd);
    return path;
}
