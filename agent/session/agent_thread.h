/* The agent's own threads: never sampled, deaf to signals, and hidden from the hooks. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include "lib/base/error.h"

struct agent_thread {
    pthread_t handle;
    _Atomic pid_t tid; /* written by the thread as it starts; 0 when there is none */
    bool started;
    const char *name;
    void (*run)(void *argument);
    void *argument;
};

/* libc's pthread_create, where the name leads to the loader's hook. */
extern int (*agent_thread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

/* A thread that the collector starts shares the collector's private descriptor table. */
bool agent_thread_start(struct agent_thread *thread, const char *name, void (*run)(void *),
                        void *argument, struct error *error);
/* Waits until the kernel has removed the thread. False when clock_now() reaches `deadline`. */
bool agent_thread_join(struct agent_thread *thread, uint64_t deadline);
/* Leaves the calling thread a descriptor table of its own, with only a copy of stderr in it. */
bool agent_thread_leave_descriptors(struct error *error);

bool agent_thread_has_tid(pid_t tid);
size_t agent_thread_count(void);
/* The CPU time of all of them, those that have ended included. */
uint64_t agent_thread_cpu_time(void);
