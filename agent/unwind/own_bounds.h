#pragma once

#include <pthread.h>

#include "agent/unwind/walk.h"

/* The calling thread's stack. It allocates, and for a process's first thread it reads /proc. */
static inline struct stack_bounds own_bounds(void)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
    }
    return (struct stack_bounds){.low = (uintptr_t)low, .high = (uintptr_t)low + size};
}
