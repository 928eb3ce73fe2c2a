/* As a preload: keeps the first thread off the CPU after it has started a runtime's port thread. */
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The runtime makes its socket, and then the thread that serves it. */
static bool has_socket(void)
{
    const char *path = getenv("TMPDIR");
    DIR *folder = path ? opendir(path) : NULL;
    bool found = false;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        found |= strstr(entry->d_name, "dotnet-diagnostic-") != NULL;
    if (folder)
        closedir(folder);
    return found;
}

__attribute__((visibility("default"))) int pthread_create(pthread_t *thread,
                                                          const pthread_attr_t *attributes,
                                                          void *(*run)(void *), void *argument)
{
    static bool has_dawdled;
    __typeof__(pthread_create) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "pthread_create");
    int code = next(thread, attributes, run, argument);
    if (!has_dawdled && has_socket()) {
        has_dawdled = true;
        usleep(300000);
    }
    return code;
}
