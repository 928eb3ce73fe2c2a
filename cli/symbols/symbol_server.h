/* Debug files from a server that has the layout of Microsoft's, through a cache on disk. */
#pragma once

#include "lib/base/error.h"

/* The cached file's path, which the caller frees. The code is ENOENT where the server has none. */
char *symbol_server_fetch(const char *url, const char *build_id, struct error *error);
