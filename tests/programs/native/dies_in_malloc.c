// Works until a line of input comes, and then aborts inside free, holding malloc's lock.
// flags: -fno-builtin
#include <poll.h>
#include <stdlib.h>

#include "tests/programs/native/burn.h"

int main(void)
{
    while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) == 0)
        burn(0.05);
    // Too large for the caches that need no lock. The second keeps the first off the heap's top.
    void *volatile blocks[] = {malloc(5000), malloc(5000)};
    free(blocks[0]);
    free(blocks[0]); // NOLINT(clang-analyzer-unix.Malloc): the fault under test
    return 0;
}
