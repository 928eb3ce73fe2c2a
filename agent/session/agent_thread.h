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

/* A thread that the collector starts shares the collector's private descriptor table. */
bool agent_thread_start(struct agent_thread *thread, const char *name, void (*run)(void *),
                        void *argument, struct error *error);
/* Waits until the kernel has removed the thread. False when clock_now() reaches `deadline`. */
bool agent_thread_join(struct agent_thread *thread, uint64_t deadline);
