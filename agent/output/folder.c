#include "agent/output/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/buf.h"
#include "lib/base/clock.h"
#include "lib/base/listing.h"
#include "lib/base/vec.h"
#include "lib/nettrace/chunk_name.h"

#define BLOCK_SIZE 4096U

struct found_chunk {
    uint64_t modified;
    uint64_t size;
    size_t name_offset;
    uint32_t sequence;
    bool open;
};

struct inventory {
    VEC(struct found_chunk) chunks;
    struct buf names;
    uint64_t size;
};

/* Returns 0, or the errno value of the first folder that could not be made. */
static int make_folders(const char *path)
{
    char *prefix = strdup(path);
    if (!prefix)
        return ENOMEM;
    int code = 0;
    size_t length = strlen(path);
    for (size_t end = 1; end <= length && code == 0; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        prefix[end] = '\0';
        if (mkdir(prefix, 0700) != 0) {
            code = errno;
            if (code == EEXIST || access(prefix, F_OK) == 0)
                code = 0;
        }
        prefix[end] = path[end];
    }
    free(prefix);
    return code;
}

static bool is_private(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

int folder_open(const struct folder *folder, bool create, struct error *error)
{
    int flags = O_PATH | O_CLOEXEC | (folder->is_default ? O_NOFOLLOW : O_DIRECTORY);
    int fd = open(folder->path, flags);
    if (fd < 0 && errno == ENOENT && create) {
        int code = make_folders(folder->path);
        if (code != 0) {
            error_set_system(error, code, "cannot create the folder %s", folder->path);
            return -1;
        }
        fd = open(folder->path, flags);
    }
    if (fd < 0) {
        error_set_system(error, errno, "cannot open the folder %s", folder->path);
    } else if (folder->is_default && !is_private(fd)) {
        close(fd);
        fd = -1;
        error_set(error, "%s is not a folder that this user owns and alone can write",
                  folder->path);
        error->code = EPERM;
    }
    return fd;
}

uint64_t folder_size_in_blocks(uint64_t size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

uint64_t folder_modified(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
}

static void take_stock(struct inventory *inventory, struct listing *listing)
{
    uid_t user = geteuid();
    for (const char *entry; (entry = listing_next(listing));) {
        struct chunk_name name;
        struct stat status;
        if (!chunk_name_parse(&name, entry) ||
            fstatat(listing->fd, entry, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode) || status.st_uid != user)
            continue;
        struct found_chunk chunk = {
            .modified = folder_modified(&status),
            .size = folder_size_in_blocks((uint64_t)status.st_size),
            .name_offset = inventory->names.size,
            .sequence = name.sequence,
            .open = name.open,
        };
        inventory->size += chunk.size;
        /* Its writer may be about to lock an empty one. */
        if (chunk.size == 0)
            continue;
        buf_put(&inventory->names, entry, strlen(entry) + 1);
        if (inventory->names.failed || !VEC_PUSH(&inventory->chunks, chunk))
            return;
    }
}

static int compare_age(const void *left, const void *right)
{
    const struct found_chunk *a = left;
    const struct found_chunk *b = right;
    if (a->modified != b->modified)
        return a->modified < b->modified ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* A writer holds a lock, which ends with it. Its process id would mean nothing in a container. */
static bool is_abandoned(int folder_fd, const char *name)
{
    int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool abandoned = flock(fd, LOCK_SH | LOCK_NB) == 0;
    close(fd);
    return abandoned;
}

static void delete_oldest(struct inventory *inventory, int folder_fd, uint64_t target)
{
    if (inventory->size <= target || inventory->chunks.count == 0)
        return;
    qsort(inventory->chunks.items, inventory->chunks.count, sizeof(struct found_chunk),
          compare_age);
    VEC_FOREACH (chunk, &inventory->chunks) {
        const char *name = (const char *)inventory->names.data + chunk->name_offset;
        if (inventory->size <= target)
            break;
        if (chunk->open && !is_abandoned(folder_fd, name))
            continue;
        /* Another process may have chosen the same one, and the room is there either way. */
        if (unlinkat(folder_fd, name, 0) == 0 || errno == ENOENT)
            inventory->size -= chunk->size;
    }
}

bool folder_make_room(const struct folder *folder, int fd, uint64_t needed)
{
    struct listing listing;
    if (!listing_open(&listing, fd, ".", 0))
        return false;
    struct inventory inventory = {0};
    take_stock(&inventory, &listing);
    listing_close(&listing);

    uint64_t target = folder->cap - MIN(needed, folder->cap);
    delete_oldest(&inventory, fd, target);
    VEC_RELEASE(&inventory.chunks);
    buf_release(&inventory.names);
    return inventory.size <= target;
}
