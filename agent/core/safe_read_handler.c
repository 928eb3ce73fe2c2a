#include <sys/uio.h>

#include "agent/core/safe_read.h"

void safe_reader_open(struct safe_reader *reader, pid_t tid, const ucontext_t *interrupted)
{
    (void)interrupted;
    *reader = (struct safe_reader){.tid = tid};
}

bool safe_reader_read(struct safe_reader *reader, uintptr_t address, void *to, size_t size)
{
    struct iovec local = {.iov_base = to, .iov_len = size};
    struct iovec remote = {.iov_base = (void *)address, .iov_len = size};
    return process_vm_readv(reader->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

void safe_reader_close(struct safe_reader *reader)
{
    reader->tid = 0;
}
