/* Any request is answered by the time that it reaches the limit. */
#include <stdlib.h>

#include "cli/push/scrape.h"
#include "tests/fuzz/fuzz.h"

static void put_metrics(void *context, struct buf *out)
{
    (void)context;
    buf_put_text(out, "up 1\n");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf reply = {0};
    if (size > 0 && scrape_answer(data, size, put_metrics, NULL, &reply)
            ? strncmp(buf_text(&reply), "HTTP/1.1 ", strlen("HTTP/1.1 ")) != 0
            : size >= SCRAPE_REQUEST_LIMIT)
        abort();
    buf_release(&reply);
    return 0;
}
