/* A breakdown as a table of its heaviest groups. */
#pragma once

#include "cli/analyses/breakdown.h"
#include "cli/base/sheet.h"
#include "cli/model/window.h"

enum breakdown_unit {
    BREAKDOWN_OF_BYTES,
    BREAKDOWN_OF_SUMS, /* bytes, in rows that are no samples */
    BREAKDOWN_OF_EVENTS,
    BREAKDOWN_OF_WAITS, /* each with its length */
    BREAKDOWN_OF_TIME,
};

struct breakdown_table {
    const struct breakdown *breakdown;
    enum breakdown_unit unit;
    struct window window;
    struct column name;      /* all zeros where the breakdown has none */
    struct column detail;    /* the same */
    const struct map *types; /* or NULL: from a name to the text of a column after it */
};

void breakdown_table_put(struct sheet *sheet, const struct model *model,
                         const struct breakdown_table *table, enum breakdown_key by,
                         const char *key, const char *title);
