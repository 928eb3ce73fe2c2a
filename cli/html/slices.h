/* Cuts a recording's time into equal slices, which are what the page's timeline can select. */
#pragma once

#include "cli/export/recording.h"
#include "cli/html/page.h"

struct slices {
    uint64_t start_ns;
    uint64_t length_ns;
    size_t count;
};

struct slices slices_of(const struct model *model);
/* Writes a view's `starts`, `nodes` and `weights`. `nodes` is from page_add_stacks. */
void slices_write_view(const struct slices *slices, struct page *page,
                       const struct recording *recording, enum view view, const uint32_t *nodes);
