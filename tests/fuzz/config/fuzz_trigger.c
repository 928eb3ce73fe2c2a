/* The input is what follows "when = " in a trigger's section. */
#include "config/load.h"
#include "tests/fuzz/config/round_trip.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf text = {0};
    struct settings settings;
    struct error error;
    buf_put_text(&text, "[trigger.t]\nwhen = ");
    buf_put(&text, data, size);
    if (settings_load_bytes(&settings, text.data, text.size, &error))
        check_round_trip(&settings);
    settings_release(&settings);
    buf_release(&text);
    return 0;
}
