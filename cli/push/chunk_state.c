#include "cli/push/chunk_state.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>

int chunk_open(const char *folder, const char *run_id, uint32_t sequence)
{
    /* In this order, no rename can slip between the two. */
    static const char *const suffixes[] = {CHUNK_NAME_OPEN_SUFFIX, ""};
    int fd = -1;
    errno = ENOENT;
    for (size_t i = 0; i < COUNT_OF(suffixes) && fd < 0 && errno == ENOENT; i++) {
        char path[PATH_MAX + CHUNK_NAME_SIZE];
        snprintf(path, sizeof path, "%s/%s_%06u" CHUNK_NAME_SUFFIX "%s", folder, run_id, sequence,
                 suffixes[i]);
        fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    return fd;
}

bool chunk_has_writer(int fd)
{
    return flock(fd, LOCK_SH | LOCK_NB) != 0 || flock(fd, LOCK_UN) != 0;
}
