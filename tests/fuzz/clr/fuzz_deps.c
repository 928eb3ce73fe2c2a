/* The input is a deps.json, and also a single-file program. */
#include <sys/mman.h>

#include "lib/base/file.h"
#include "lib/clr/bundle.h"
#include "lib/clr/deps.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(map) owners = {0};
    clr_deps_read(&owners, cursor_over(data, size));
    SCOPED_FD fd = memfd_create("program", MFD_CLOEXEC);
    if (file_write_all(fd, data, size))
        bundle_find_deps(fd);
    return 0;
}
