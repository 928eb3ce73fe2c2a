/* A type's name as the DAC gives it. */
#include <stdlib.h>

#include "cli/dump/type_name.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(buf) name = {0};
    SCOPED(buf) out = {0};
    buf_put(&name, data, size);
    dac_type_name_put(buf_text(&name), &out);
    if (out.size > 2 * size)
        abort();
    return 0;
}
