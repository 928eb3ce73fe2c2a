/* The page's `series` and `moments`. */
#pragma once

#include "cli/export/recording.h"
#include "cli/html/page.h"

void lanes_write_series(struct page *page, const struct recording *recording);
void lanes_write_moments(struct page *page, const struct model *model);
