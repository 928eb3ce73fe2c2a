/* Comes before every source file where glibc is older than 2.30, and so includes none of it. */
#pragma once

#include <asm/unistd.h>

static inline int gettid(void)
{
    extern long syscall(long number, ...);
    return (int)syscall(__NR_gettid);
}
