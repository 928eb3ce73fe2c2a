#include <stdlib.h>

#include "lib/ipc/user_event.h"
#include "tests/fuzz/fuzz.h"

static void check_inside(struct cursor part, const uint8_t *data, size_t size)
{
    if (part.left > 0 && (part.at < data || part.at + part.left > data + size))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ipc_user_event event;
    if (ipc_read_user_event(data, size, &event)) {
        check_inside(event.definition, data, size);
        check_inside(event.payload, data, size);
    }
    return 0;
}
