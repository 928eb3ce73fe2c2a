#include "lib/proc/maps.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FIELDS_BEFORE_NAME = 4 /* the rights, the offset, the device and the inode */
};

void maps_open(struct lines *maps, pid_t pid)
{
    /* The process's own file is empty once its main thread has ended. */
    char path[32] = "/proc/thread-self/maps";
    if (pid != 0)
        snprintf(path, sizeof path, "/proc/%d/maps", pid);
    lines_open(maps, path);
}

bool maps_parse(const char *line, struct maps_entry *entry)
{
    char *at;
    entry->start = strtoull(line, &at, 16);
    entry->end = *at == '-' ? strtoull(at + 1, &at, 16) : 0;
    if (entry->end <= entry->start || strnlen(at, strlen(" rwxp")) < strlen(" rwxp"))
        return false;
    entry->readable = at[1] == 'r';
    entry->writable = at[2] == 'w';
    entry->executable = at[3] == 'x';
    entry->shared = at[4] == 's';
    entry->offset = strtoull(at + strlen(" rwxp"), NULL, 16);
    for (int field = 0; field < FIELDS_BEFORE_NAME; field++) {
        at += strspn(at, " ");
        at += strcspn(at, " ");
    }
    entry->name = at + strspn(at, " ");
    return true;
}

bool maps_next(struct lines *maps, struct maps_entry *entry)
{
    for (const char *line; (line = lines_next(maps));)
        if (maps_parse(line, entry))
            return true;
    return false;
}

bool maps_find(pid_t pid, const char *part, struct buf *name, struct error *error)
{
    struct lines maps;
    maps_open(&maps, pid);
    for (struct maps_entry entry; maps_next(&maps, &entry);) {
        if (strstr(entry.name, part)) {
            buf_put_text(name, entry.name);
            break;
        }
    }
    return lines_close(&maps, error);
}
