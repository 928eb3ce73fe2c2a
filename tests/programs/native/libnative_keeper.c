/* A library that leaks, for a program that loads it late and for C#. */
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default"), noinline))

EXPORTED void *library_keeps(size_t size);
EXPORTED void library_frees(void *block);

static void (*volatile saved_free)(void *);

__attribute__((constructor)) static void save_free(void)
{
    saved_free = free;
}

void *library_keeps(size_t size)
{
    char *volatile block = malloc(size);
    return block;
}

void library_frees(void *block)
{
    saved_free(block);
}
