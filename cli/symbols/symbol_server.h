/* Debug files from a server that has the layout of Microsoft's, through a cache on disk. */
#pragma once

#include "lib/base/error.h"

struct served_file {
    const char *key; /* its path on the server, not yet escaped */
    const char *id;  /* in hex; with the extension, its name in the cache */
    const char *extension;
    /* A proxy's page or another build's file must not stay in the cache. */
    bool (*check)(const char *path, const char *id, struct error *error);
};

/* The cached file's path, which the caller frees. The code is ENOENT where the server has none. */
char *symbol_server_get(const char *url, const struct served_file *wanted, struct error *error);
/* The same for an ELF file's symbols. */
char *symbol_server_fetch(const char *url, const char *build_id, struct error *error);
