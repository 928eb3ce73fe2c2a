#include "cli/collect/stopping_event.h"
#include "tests/fuzz/fuzz.h"

/* A payload filter, a NUL, and a nettrace stream. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stopping_event stop;
    struct stopping_watch watch = {.stop = &stop};
    struct error error;
    char *filter = strndup((const char *)data, size);
    if (!filter)
        return 0;
    size_t used = MIN(strlen(filter) + 1, size);
    if (stopping_event_init(&stop, "Till", "Sold", filter, &error)) {
        stop.explained = true;
        stopping_watch_feed(&watch, data + used, size - used);
    }
    stopping_watch_reset(&watch);
    stopping_event_release(&stop);
    free(filter);
    return 0;
}
