#include "config/load.h"
#include "tests/fuzz/config/round_trip.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct settings settings;
    struct error error;
    if (settings_load_bytes(&settings, data, size, &error))
        check_round_trip(&settings);
    settings_release(&settings);
    return 0;
}
