#include "agent/sampler/call_names.h"

#include <stdint.h>
#include <stdio.h>

#include "agent/sampler/call_table.h"
#include "lib/base/macros.h"

/* Those that threads are known to wait in. */
static const char *const names[] = {
    CALL(read),
    CALL(write),
    CALL(close),
    CALL(fstat),
    CALL(mmap),
    CALL(mprotect),
    CALL(munmap),
    CALL(brk),
    CALL(ioctl),
    CALL(pread64),
    CALL(pwrite64),
    CALL(readv),
    CALL(writev),
    CALL(sched_yield),
    CALL(mremap),
    CALL(msync),
    CALL(madvise),
    CALL(nanosleep),
    CALL(sendfile),
    CALL(connect),
    CALL(accept),
    CALL(sendto),
    CALL(recvfrom),
    CALL(sendmsg),
    CALL(recvmsg),
    CALL(shutdown),
    CALL(clone),
    CALL(execve),
    CALL(exit),
    CALL(wait4),
    CALL(semop),
    CALL(msgsnd),
    CALL(msgrcv),
    CALL(fcntl),
    CALL(flock),
    CALL(fsync),
    CALL(fdatasync),
    CALL(truncate),
    CALL(ftruncate),
    CALL(rt_sigtimedwait),
    CALL(rt_sigsuspend),
    CALL(statfs),
    CALL(mlock),
    CALL(sync),
    CALL(futex),
    CALL(io_getevents),
    CALL(io_submit),
    CALL(getdents64),
    CALL(restart_syscall),
    CALL(semtimedop),
    CALL(clock_nanosleep),
    CALL(mq_timedsend),
    CALL(mq_timedreceive),
    CALL(waitid),
    CALL(openat),
    CALL(mkdirat),
    CALL(newfstatat),
    CALL(unlinkat),
    CALL(renameat),
    CALL(pselect6),
    CALL(ppoll),
    CALL(splice),
    CALL(tee),
    CALL(sync_file_range),
    CALL(epoll_pwait),
    CALL(fallocate),
    CALL(accept4),
    CALL(preadv),
    CALL(pwritev),
    CALL(recvmmsg),
    CALL(syncfs),
    CALL(sendmmsg),
    CALL(getrandom),
    CALL(membarrier),
    CALL(copy_file_range),
    CALL(preadv2),
    CALL(pwritev2),
    CALL(statx),
    CALL(io_uring_enter),
    CALL(clone3),
    CALL(openat2),
    CALL(epoll_pwait2),
};

const char *call_name(long number)
{
    static char numbered[512][sizeof "syscall_65535"];
    if (number < 0)
        return "page_fault";
    if ((size_t)number < COUNT_OF(names) && names[number])
        return names[number];
    const char *older = call_name_of_architecture(number);
    if (older)
        return older;
    if ((size_t)number >= COUNT_OF(numbered))
        return "";
    snprintf(numbered[number], sizeof *numbered, "syscall_%u", (uint16_t)number);
    return numbered[number];
}
