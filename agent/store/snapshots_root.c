#include "agent/store/snapshots_root.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/base/bytes.h"
#include "lib/base/file.h"
#include "lib/base/listing.h"
#include "lib/base/vec.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define MIB_ROUNDED_UP(bytes) (((bytes) + (1U << 20) - 1) >> 20)

struct found_snapshot {
    char name[SNAPSHOT_NAME_SIZE];
    uint64_t modified; /* its newest file */
    uint64_t size;
};

struct inventory {
    VEC(struct found_snapshot) others;
    uint64_t others_size;
    uint64_t own_size;
    uint64_t newest;
};

/* What is done to each file, beside adding it up. */
struct treatment {
    bool deletes;
    const struct clock_step *step; /* may be NULL */
};

int snapshots_root_open_child(int parent, const char *name, bool create)
{
    if (create && mkdirat(parent, name, 0700) != 0 && errno != EEXIST)
        return -1;
    return openat(parent, name, FOLDER_FLAGS);
}

static int open_root(const struct folder *output, bool create, struct error *error)
{
    SCOPED_FD parent = folder_open(output, create, error);
    if (parent < 0)
        return -1;
    int fd = snapshots_root_open_child(parent, SNAPSHOT_FOLDER, create);
    if (fd < 0)
        error_set_system(error, errno, "cannot open the folder %s/" SNAPSHOT_FOLDER, output->path);
    return fd;
}

int snapshots_root_open_snapshot(const struct folder *output, const char *name, bool create,
                                 struct error *error)
{
    SCOPED_FD root = open_root(output, create, error);
    if (root < 0)
        return -1;
    int fd = snapshots_root_open_child(root, name, create);
    if (fd < 0)
        error_set_system(error, errno, "cannot open its folder");
    return fd;
}

static bool is_our_file(const char *name)
{
    struct chunk_name chunk;
    return chunk_name_parse(&chunk, name) || strcmp(name, SNAPSHOT_STACKS) == 0 ||
           strcmp(name, SNAPSHOT_AWAITS) == 0 || strcmp(name, SNAPSHOT_DUMP) == 0 ||
           strcmp(name, SNAPSHOT_GCDUMP) == 0;
}

/* Adds up, or deletes, what the agent put in one folder. Whatever else is there stays. */
static void visit_files(int parent, const char *name, struct found_snapshot *sum,
                        struct treatment treatment)
{
    struct listing listing;
    if (!listing_open(&listing, parent, name, O_NOFOLLOW))
        return;
    for (const char *entry; (entry = listing_next(&listing));) {
        struct stat status;
        if (!is_our_file(entry) || fstatat(listing.fd, entry, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode) || status.st_uid != geteuid())
            continue;
        uint64_t modified = folder_modified(&status);
        if (treatment.step)
            modified = folder_backdate(treatment.step, listing.fd, entry, modified);
        sum->modified = MAX(sum->modified, modified);
        sum->size += folder_size_in_blocks((uint64_t)status.st_size);
        if (treatment.deletes)
            unlinkat(listing.fd, entry, 0);
    }
    listing_close(&listing);
    if (treatment.deletes)
        unlinkat(parent, name, AT_REMOVEDIR);
}

static void visit_snapshot(int root, struct found_snapshot *found, struct treatment treatment)
{
    int fd = openat(root, found->name, FOLDER_FLAGS);
    if (fd < 0)
        return;
    visit_files(fd, SNAPSHOT_EARLIER, found, treatment);
    visit_files(fd, SNAPSHOT_HEAP, found, treatment);
    visit_files(fd, SNAPSHOT_PROFILES, found, treatment);
    close(fd);
    visit_files(root, found->name, found, treatment);
}

static void take_stock(struct inventory *inventory, int root, const char *own_name,
                       const struct clock_step *step)
{
    struct listing listing;
    if (!listing_open(&listing, root, ".", 0))
        return;
    for (const char *entry; (entry = listing_next(&listing));) {
        struct found_snapshot found = {0};
        if (!snapshot_name_is_valid(entry))
            continue;
        memcpy(found.name, entry, strlen(entry));
        visit_snapshot(root, &found, (struct treatment){.step = step});
        inventory->newest = MAX(inventory->newest, found.modified);
        if (strcmp(found.name, own_name) == 0)
            inventory->own_size = found.size;
        else if (found.size > 0 && VEC_PUSH(&inventory->others, found))
            inventory->others_size += found.size;
    }
    listing_close(&listing);
}

static int compare_age(const void *left, const void *right)
{
    const struct found_snapshot *a = left;
    const struct found_snapshot *b = right;
    return ORDER_OF(a->modified, b->modified);
}

/* How many of the oldest must go for the others to take no more than `target`. */
static size_t choose_oldest(struct inventory *inventory, uint64_t target, uint64_t *freed)
{
    size_t count = 0;
    VEC_SORT(&inventory->others, compare_age);
    while (count < inventory->others.count && inventory->others_size - *freed > target)
        *freed += inventory->others.items[count++].size;
    return count;
}

static bool check_disk(int root, uint64_t needed, uint64_t freed, struct error *error)
{
    struct statvfs disk;
    if (fstatvfs(root, &disk) != 0 || disk.f_blocks == 0)
        return true;
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
    return needed <= available + freed ||
           error_set(error, "it needs about %s, and the disk has %s free", bytes_text(needed).text,
                     bytes_text(available).text);
}

bool snapshots_root_make_room(const struct folder *output, const char *name, uint64_t cap,
                              uint64_t needed, struct error *error)
{
    SCOPED_FD root = open_root(output, true, error);
    if (root < 0)
        return false;
    struct inventory inventory = {0};
    struct clock_step step;
    take_stock(&inventory, root, name, NULL);
    if (folder_find_step(&step, root, inventory.newest)) {
        inventory.others.count = inventory.others_size = 0;
        take_stock(&inventory, root, name, &step);
    }
    uint64_t own = inventory.own_size + needed;
    uint64_t freed = 0;
    bool ok = cap == 0 || own <= cap ||
              error_set(error, "the snapshot would take about %" PRIu64 "M; raise max_snapshots",
                        MIB_ROUNDED_UP(own));
    size_t count = ok && cap != 0 ? choose_oldest(&inventory, cap - own, &freed) : 0;
    ok = ok && check_disk(root, needed, freed, error);
    for (size_t i = 0; ok && i < count; i++)
        visit_snapshot(root, &inventory.others.items[i], (struct treatment){.deletes = true});
    VEC_RELEASE(&inventory.others);
    return ok;
}

bool snapshots_root_remove_if_empty(const struct folder *output, const char *name)
{
    struct error ignored;
    SCOPED_FD root = open_root(output, false, &ignored);
    if (root < 0)
        return false;
    return unlinkat(root, name, AT_REMOVEDIR) == 0;
}
