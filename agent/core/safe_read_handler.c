#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/core/safe_read.h"

static const struct guarded_reads *guarded;

void safe_reader_prepare(const struct guarded_reads *reads)
{
    guarded = reads;
}

void safe_reader_open(struct safe_reader *reader, pid_t tid, const ucontext_t *interrupted)
{
    reader->tid = tid;
    reader->is_guarded = guarded && guarded->open(interrupted, &reader->guard);
}

bool safe_reader_read(struct safe_reader *reader, uintptr_t address, void *to, size_t size)
{
    if (reader->is_guarded && (uintptr_t)__builtin_frame_address(0) >= reader->guard.stack_floor)
        return guarded->read(address, to, size);
    struct iovec local = {.iov_base = to, .iov_len = size};
    struct iovec remote = {.iov_base = (void *)address, .iov_len = size};
    return syscall(SYS_process_vm_readv, reader->tid, &local, 1L, &remote, 1L, 0L) == (long)size;
}

void safe_reader_close(struct safe_reader *reader)
{
    if (reader->is_guarded)
        guarded->close(&reader->guard);
    reader->is_guarded = false;
}
