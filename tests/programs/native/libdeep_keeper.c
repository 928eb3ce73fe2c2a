// flags: -fno-builtin
// link: -Wl,-z,lazy
/* A library with an allocator of its own, which it gets only where it is opened with RTLD_DEEPBIND.
 */
#include <stdbool.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default"), noinline))

EXPORTED bool uses_own_malloc(void);

static char pool[64];

EXPORTED void *malloc(size_t size)
{
    return size <= sizeof pool ? pool : NULL;
}

bool uses_own_malloc(void)
{
    void *volatile block = malloc(1), *volatile own = pool;
    return block == own;
}
