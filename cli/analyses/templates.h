/* What many URLs or queries have in common. Each of these appends to `out`. */
#pragma once

#include "lib/base/buf.h"

/* Without its query, and with `{id}` for each segment of the path that looks like one. */
void template_of_url(struct buf *out, const char *url);
/* From the values that routing took from it, printed as `[name, value],[name, value]`. */
void template_of_routed_path(struct buf *out, const char *path, const char *values);
/* With `?` for each number and quoted text. */
void template_of_query(struct buf *out, const char *query);
/* With `{id}` for one segment of the path, counted from 0. False if there is none. */
bool template_without_segment(struct buf *out, const char *url, size_t segment);

/* Whether both have the same words, and parameters in the same places. */
bool templates_are_alike(const char *a, const char *b);
