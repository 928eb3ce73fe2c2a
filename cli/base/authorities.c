#include "cli/base/authorities.h"

#include <stdlib.h>
#include <unistd.h>

#include "config/words.h"

const char *authorities_find(const char *chosen, struct buf *path)
{
    chosen = chosen ? chosen : getenv("SSL_CERT_FILE");
    for (struct span places = span_of(SELFTRACE_CA_FILES); places.size && !(chosen && chosen[0]);) {
        struct span place = span_split(&places, ":");
        buf_clear(path);
        buf_put(path, place.at, place.size);
        chosen = access(buf_text(path), R_OK) == 0 ? buf_text(path) : NULL;
    }
    return chosen && chosen[0] ? chosen : NULL;
}
