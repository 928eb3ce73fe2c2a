#include "lib/base/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

bool listing_open(struct listing *listing, int parent, const char *path, int flags)
{
    listing->fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
    listing->failed = false;
    listing->unread = (struct cursor){0};
    return listing->fd >= 0;
}

static bool refill(struct listing *listing)
{
    long size = syscall(SYS_getdents64, listing->fd, listing->entries, sizeof listing->entries);
    listing->failed = size < 0;
    listing->unread = cursor_over(listing->entries, size > 0 ? (size_t)size : 0);
    return size > 0;
}

const char *listing_next(struct listing *listing)
{
    while (listing->unread.left > 0 || refill(listing)) {
        struct cursor entry = listing->unread;
        cursor_take(&entry, offsetof(struct dirent, d_reclen));
        const uint8_t *bytes = cursor_take(&listing->unread, cursor_u16(&entry));
        if (!bytes)
            break;
        const char *name = (const char *)bytes + offsetof(struct dirent, d_name);
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            return name;
    }
    return NULL;
}

void listing_close(struct listing *listing)
{
    close(listing->fd);
}
