/* Has one thread and a malloc without locks, as some shells do, which no other thread may call. */
// flags: -fno-builtin -fvisibility=default
// link: -rdynamic
#include "tests/hosts/host.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

void *malloc(size_t size)
{
    CHECK(gettid() == getpid());
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    CHECK(gettid() == getpid());
    return __libc_calloc(count, size);
}

int main(void)
{
    return host_main(must_be_sampled);
}
