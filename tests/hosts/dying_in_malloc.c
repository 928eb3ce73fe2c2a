/* dying_in_malloc abort|_exit: ends while it holds the lock of a malloc that all threads use. */
// flags: -fno-builtin -fvisibility=default
// link: -rdynamic
#include "tests/hosts/host.h"

void *__libc_malloc(size_t size);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void *malloc(size_t size)
{
    pthread_mutex_lock(&lock);
    void *block = __libc_malloc(size);
    pthread_mutex_unlock(&lock);
    return block;
}

int main(int argc, char **argv)
{
    pthread_mutex_lock(&lock);
    must_be_sampled();
    if (argc > 1 && strcmp(argv[1], "abort") == 0)
        abort();
    _exit(3);
}
