/* A provider string as a flag gives it, with no INI file to filter its bytes. */
#include "config/load.h"
#include "config/table.h"
#include "tests/fuzz/config/round_trip.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf text = {0};
    buf_put(&text, data, size);
    struct setting_flag flag = {setting_find(span_of("providers")), "--providers", buf_text(&text)};
    struct settings settings;
    if (settings_load(&settings, &(struct settings_sources){.flags = &flag, .flag_count = 1}, NULL,
                      NULL))
        check_round_trip(&settings);
    settings_release(&settings);
    buf_release(&text);
    return 0;
}
