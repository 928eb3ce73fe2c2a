/* What every host shares. A host prints only what must be the same traced and untraced. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/macros.h"
#include "tests/programs/native/burn.h"

#define NOINLINE __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : check_failed(#condition, __LINE__))

/* Seconds of CPU time that span a few ticks of even a 100 Hz kernel. */
#define A_FEW_SAMPLES 0.03

__attribute__((noreturn)) static inline void check_failed(const char *condition, int line)
{
    printf("line %d: failed: %s (errno: %s)\n", line, condition, strerror(errno));
    fflush(stdout);
    _exit(99);
}

/* The tests look for this frame, so a host calls it where sampling must still work. */
NOINLINE __attribute__((unused)) static void must_be_sampled(void)
{
    burn(0.15);
    __asm__ volatile(""); /* no tail call */
}

static inline void *sampled_thread(void *result)
{
    must_be_sampled();
    return result;
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static inline void join_thread(pthread_t thread)
{
    CHECK(pthread_join(thread, NULL) == 0);
}

static inline int wait_for_child(pid_t child)
{
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

static inline void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof(action));
    action.sa_handler = handler;
    action.sa_flags = flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline unsigned long long bits_of(const sigset_t *set)
{
    unsigned long long bits = 0;
    for (int number = 1; number < NSIG; number++)
        bits |= (unsigned long long)(sigismember(set, number) == 1) << (number - 1);
    return bits;
}

static inline void print_signals(const char *when)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0)
            continue;
        /* libc adds SA_RESTORER, which no header declares, to whatever it passes to the kernel. */
        unsigned flags = (unsigned)action.sa_flags & ~0x04000000U;
        const char *kind = action.sa_handler == SIG_IGN ? "ignored" : "handled";
        if (action.sa_handler != SIG_DFL || flags)
            printf("%s: signal %d %s, flags %x, mask %llx\n", when, number,
                   action.sa_handler == SIG_DFL ? "default" : kind, flags,
                   bits_of(&action.sa_mask));
    }
    sigset_t blocked, pending;
    stack_t stack;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0);
    CHECK(sigpending(&pending) == 0);
    CHECK(sigaltstack(NULL, &stack) == 0);
    printf("%s: blocked %llx, pending %llx\n", when, bits_of(&blocked), bits_of(&pending));
    printf("%s: alternate stack of %zu bytes, flags %x\n", when, stack.ss_size, stack.ss_flags);
}

static inline void print_state(const char *when)
{
    print_signals(when);
    for (int descriptor = 0; descriptor < 4096; descriptor++) {
        int flags = fcntl(descriptor, F_GETFD);
        if (flags >= 0)
            printf("%s: descriptor %d, flags %x\n", when, descriptor, flags);
    }
    for (char **variable = environ; variable && *variable; variable++) {
        if (strncmp(*variable, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            printf("%s: %s\n", when, *variable);
    }
    fflush(stdout);
}

static inline int host_main(void (*scenario)(void))
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    print_state("before");
    scenario();
    print_state("after");
    return 0;
}
