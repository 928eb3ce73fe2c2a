#include "lib/base/buf.h"
#include "lib/nettrace/chunk_name.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buf input = {0};
    struct chunk_name name;
    char text[CHUNK_NAME_SIZE];
    buf_put(&input, data, size);
    if (chunk_name_parse(&name, buf_text(&input)) && strchr(buf_text(&input), '/'))
        abort();

    /* Whatever a program is called, the cap and the command must know its chunks. */
    chunk_name_init(&name, buf_text(&input), size, 1, 2);
    chunk_name_format(&name, text);
    if (!chunk_name_parse(&name, text))
        abort();
    buf_release(&input);
    return 0;
}
