/* Reads the process's own memory without faulting on what was unmapped. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <ucontext.h>

#include "loader/bridge.h"

/* For the collector. True when all of it was read. It costs a system call. */
bool safe_read(uintptr_t address, void *to, size_t size);

/*
 * The same for the reads of one sample, on the host's thread. They are plain loads where the loader
 * can mend a fault, and otherwise go through the kernel. Async-signal-safe.
 */
struct safe_reader {
    pid_t tid;
    bool is_guarded;
    struct read_guard guard;
};

void safe_reader_prepare(const struct guarded_reads *reads);

/*
 * `tid` is the caller's own. `interrupted` is what the sample's handler was given, or NULL outside
 * that handler. Opening and closing may cost system calls, so do each once for a sample.
 */
void safe_reader_open(struct safe_reader *reader, pid_t tid, const ucontext_t *interrupted);
/* Where it must go through the kernel, each read costs a system call: take an object at once. */
bool safe_reader_read(struct safe_reader *reader, uintptr_t address, void *to, size_t size);
void safe_reader_close(struct safe_reader *reader);
