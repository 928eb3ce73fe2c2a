/* Comes before every source file where glibc is older than 2.30, and so includes none of it. */
#pragma once

#include <asm/unistd.h>

#define AT_MINSIGSTKSZ 51
/* The same on every architecture. */
#define SYS_clone3 435
#define SYS_epoll_pwait2 441

static inline int gettid(void)
{
    extern long syscall(long number, ...);
    return (int)syscall(__NR_gettid);
}
