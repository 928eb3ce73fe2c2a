/* INI files as people save them. */
#pragma once

#include "config/words.h"
#include "lib/base/vec.h"

#define INI_FILE_LIMIT ((size_t)1024 * 1024)
#define INI_KEY_LIMIT 1000
#define INI_VALUES_LIMIT ((size_t)128 * 1024) /* for all values together */

struct ini_entry {
    char *section; /* as written; "" above the first one */
    char *key;
    struct buf value; /* without its quotes and comment */
    unsigned line;
    unsigned section_line;
    bool comment_is_assignment; /* `key = a=1 ;b=2`, where the comment may not be meant as one */
};

struct ini {
    VEC(struct ini_entry) entries;
};

/* Takes UTF-8, or UTF-16 with a byte order mark. `name` is for messages. Release `ini` either way.
 */
bool ini_read(struct ini *ini, const void *bytes, size_t size, const char *name,
              struct error *error);
void ini_release(struct ini *ini);
/* Appends `text`, in quotes if it needs them. It must not hold both kinds. */
void ini_print_value(const char *text, struct buf *out);
