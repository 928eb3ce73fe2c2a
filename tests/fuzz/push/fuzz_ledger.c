/* Whatever the journal holds, each bookmark is of a chunk in the folder itself, and sound. */
#include "cli/push/ledger.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ledger ledger = {.fd = -1};
    ledger_parse(&ledger, size ? (const char *)data : "", size);
    MAP_FOREACH (entry, &ledger.runs) {
        const struct bookmark *bookmark = entry->pointer;
        if (strchr(map_key(&ledger.runs, entry), '/') || bookmark->sequence == 0 ||
            bookmark->period.from_ns > bookmark->period.to_ns)
            abort();
    }
    ledger_release(&ledger);
    return 0;
}
