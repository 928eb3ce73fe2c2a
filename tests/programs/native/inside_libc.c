/* Spends its time inside libc, and in code that libc calls, on two threads. Exits with 3. */
// flags: -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/programs/native/burn.h"

#define NOINLINE __attribute__((noinline))

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

NOINLINE static void sorting(void)
{
    char words[200][8];
    for (unsigned i = 0; i < 200; i++)
        memcpy(words[i], (char[8]){(char)('a' + i * 7 % 26), (char)('a' + i % 13)}, 8);
    qsort(words, 200, sizeof *words, compare);
}

NOINLINE static void formatting(void)
{
    char text[200];
    for (int i = 0; i < 50; i++)
        snprintf(text, sizeof text, "%d %-20s %g %f", i, "text", i / 7.0, strtod("1.25e3", NULL));
}

NOINLINE static void allocating(void)
{
    void *blocks[64];
    for (size_t i = 0; i < 64; i++)
        blocks[i] = calloc(1, 16 + i * i);
    for (size_t i = 0; i < 64; i++)
        free(blocks[i]);
}

static void on_signal(int number)
{
    (void)number;
    burn(0.01);
}

NOINLINE static void signalling(void)
{
    raise(SIGUSR1);
}

NOINLINE static void *work(void *unused)
{
    void (*const volatile parts[])(void) = {sorting, formatting, allocating, signalling};
    for (size_t i = 0; i < 4; i++)
        for (double end = thread_cpu_seconds() + 0.15; thread_cpu_seconds() < end;)
            parts[i]();
    return unused;
}

int main(void)
{
    pthread_t thread;
    signal(SIGUSR1, on_signal);
    if (pthread_create(&thread, NULL, work, NULL) != 0)
        return 1;
    work(NULL);
    pthread_join(thread, NULL);
    return 3;
}
