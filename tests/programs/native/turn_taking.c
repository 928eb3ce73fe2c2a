/* Loads, runs and unloads two libraries in turn. Prints how often one took the other's address. */
// flags: -fno-optimize-sibling-calls
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/programs/native/burn.h"

static uintptr_t last_page;
static int reuses;

static void take_turn(const char *file, const char *function)
{
    void *library = dlopen(file, RTLD_NOW);
    if (!library)
        exit(1);
    void (*turn)(void) = dlsym(library, function);
    reuses += (uintptr_t)turn / 4096 == last_page;
    last_page = (uintptr_t)turn / 4096;
    turn();
    dlclose(library);
}

__attribute__((noinline)) static void use_small(void)
{
    take_turn("libturn_small.so", "turn_small");
}

__attribute__((noinline)) static void use_large(void)
{
    take_turn("libturn_large.so", "turn_large");
}

int main(void)
{
    while (thread_cpu_seconds() < 1.5) {
        use_small();
        use_large();
    }
    printf("%d\n", reuses);
    return 0;
}
