/* Which certificate authorities libcurl is told to trust. */
#pragma once

#include "lib/base/buf.h"

/*
 * `chosen`, else SSL_CERT_FILE, or NULL for libcurl's own choice. A build that brings its libcurl
 * along names places to look in; the one found is kept in `path`.
 */
const char *authorities_find(const char *chosen, struct buf *path);
