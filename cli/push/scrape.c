#include "cli/push/scrape.h"

#include "config/words.h"

static bool is(struct span word, const char *text)
{
    return word.size == strlen(text) && memcmp(word.at, text, word.size) == 0;
}

bool scrape_answer(const void *request, size_t size, scrape_body_fn *put_metrics, void *context,
                   struct buf *out)
{
    bool is_whole = memmem(request, size, "\r\n\r\n", 4) || memmem(request, size, "\n\n", 2);
    if (!is_whole && size < SCRAPE_REQUEST_LIMIT)
        return false;
    struct span line = {request, size};
    struct span method = span_split(&line, " ");
    struct span path = span_split(&line, " ?");
    const char *status = !is_whole                                   ? "400 Bad Request"
                         : !is(method, "GET") && !is(method, "HEAD") ? "405 Method Not Allowed"
                         : !is(path, "/metrics")                     ? "404 Not Found"
                                                                     : NULL;
    struct buf body = {0};
    if (status)
        buf_put_text(&body, "GET /metrics is all that there is.\n");
    else
        put_metrics(context, &body);
    buf_printf(out,
               "HTTP/1.1 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
               "Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
               status ? status : "200 OK", body.size);
    if (!is(method, "HEAD"))
        buf_put(out, body.data, body.size);
    out->failed |= body.failed;
    buf_release(&body);
    return true;
}
