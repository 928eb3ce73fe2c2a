/* As much of HTTP/1.1 as a scrape needs: one request, and one reply that ends the connection. */
#pragma once

#include "lib/base/buf.h"

#define SCRAPE_REQUEST_LIMIT 8192

typedef void scrape_body_fn(void *context, struct buf *out);

/* False while the request is not whole. Otherwise it appends the reply, or sets `out->failed`. */
bool scrape_answer(const void *request, size_t size, scrape_body_fn *put_metrics, void *context,
                   struct buf *out);
