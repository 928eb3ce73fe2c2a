/* Replaces malloc with one that notices being entered twice, as from a signal handler. */
// flags: -fno-builtin -fvisibility=default
// link: -rdynamic
#include "tests/hosts/host.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static __thread volatile bool inside;

static void enter(void)
{
    CHECK(!inside);
    inside = true;
}

static void *leave(void *block)
{
    inside = false;
    return block;
}

void *malloc(size_t size)
{
    enter();
    return leave(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    enter();
    return leave(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
    enter();
    return leave(__libc_realloc(block, size));
}

void free(void *block)
{
    enter();
    __libc_free(block);
    leave(NULL);
}

static void *work_inside_malloc(void *unused)
{
    enter();
    must_be_sampled();
    return leave(unused);
}

static void scenario(void)
{
    work_inside_malloc(NULL);
    join_thread(start_thread(work_inside_malloc, NULL));
}

int main(void)
{
    return host_main(scenario);
}
