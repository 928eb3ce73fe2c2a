/* The output folder, which other processes and their users share. For the writer thread only. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "lib/base/error.h"

struct folder {
    char *path;      /* absolute */
    bool is_default; /* in a place where anyone could have made it first */
    uint64_t cap;    /* 0: none */
};

/*
 * A descriptor for the caller to close, or -1. With `create`, missing folders are made. A default
 * folder that is a link, or that another user owns or can write, fails with EPERM.
 */
int folder_open(const struct folder *folder, bool create, struct error *error);
/*
 * Deletes this user's chunks, oldest first, until `needed` more bytes fit under the cap. A chunk
 * that is still being written stays. False if they do not fit even so.
 */
bool folder_make_room(const struct folder *folder, int fd, uint64_t needed);
/* What a file counts for under a cap, or many small ones would take several times as much. */
uint64_t folder_size_in_blocks(uint64_t size);
/* When the file was last written, in nanoseconds. */
uint64_t folder_modified(const struct stat *status);
