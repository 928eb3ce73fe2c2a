/*
 * The child of a raw clone. libc knows nothing of it, and any lock may be held for ever, so it
 * makes system calls only. All signals are blocked.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "lib/base/copy_request.h"
#include "lib/base/macros.h"
#include "loader/copy.h"

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif
#define PIECE 4096
#define OWN_STACK_REACH (1U << 20) /* which has this thread's errno too */

struct folder_entry {
    uint64_t inode, next;
    uint16_t size;
    uint8_t kind;
    char name[];
};

static _Noreturn void leave(void)
{
    for (;;)
        syscall(SYS_exit_group, 0);
}

static long open_file(const char *path, int flags)
{
    return syscall(SYS_openat, AT_FDCWD, path, flags, 0);
}

static bool close_between(long after, long before)
{
    return after + 1 == before || syscall(SYS_close_range, after + 1, before - 1, 0) == 0;
}

/* A descriptor that stayed here would keep the host's connections open, and its files locked. */
static void close_all_but(long low, long high)
{
    if (close_between(-1, low) && close_between(low, high) && close_between(high, INT32_MAX))
        return;
    _Alignas(struct folder_entry) char entries[PIECE];
    long folder = open_file("/proc/self/fd", O_RDONLY | O_DIRECTORY), size;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size;) {
            const struct folder_entry *entry = (const void *)(entries + at);
            long fd = entry->name[0] == '.' ? folder : 0;
            for (const char *digit = entry->name; *digit >= '0'; digit++)
                fd = fd * 10 + (*digit - '0');
            if (fd != low && fd != high && fd != folder)
                syscall(SYS_close, fd);
            at += entry->size;
        }
    }
    if (size < 0)
        leave();
}

/* Gives how much was sent, which is less only where the memory cannot be read. */
static uint64_t send_readable(int socket, uintptr_t from, uint64_t size)
{
    uint64_t done = 0;
    while (done < size) {
        long sent = syscall(SYS_sendto, socket, from + done, size - done, MSG_NOSIGNAL, NULL, 0);
        if (sent < 0 && errno == EFAULT)
            break;
        if (sent < 0 && errno != EINTR)
            leave();
        done += (uint64_t)MAX(sent, 0);
    }
    return done;
}

static void send_number(int socket, uint64_t number)
{
    send_readable(socket, (uintptr_t)&number, sizeof number);
}

static void send_maps(int socket)
{
    char text[PIECE];
    long maps = open_file("/proc/self/maps", O_RDONLY);
    for (long size; (size = syscall(SYS_read, maps, text, sizeof text)) > 0;) {
        send_number(socket, (uint64_t)size);
        send_readable(socket, (uintptr_t)text, (uint64_t)size);
    }
    send_number(socket, 0);
}

/* A guard inside a mapping, as under a stack, holds nothing. A want of memory gives ENOMEM. */
static bool is_void(uintptr_t address)
{
    uintptr_t page = address - address % getauxval(AT_PAGESZ);
    return syscall(SYS_madvise, page, 1L, MADV_POPULATE_READ) != 0 && errno == EFAULT;
}

static void send_memory(int socket, const struct copy_request *request)
{
    static const char zeros[PIECE];
    uint64_t end = request->address + request->size, lacking = 0;
    uint64_t at = request->address + send_readable(socket, request->address, request->size);
    while (at < end) {
        uint64_t size = MIN(PIECE - at % PIECE, end - at);
        uint64_t unread = size - send_readable(socket, at, size);
        send_readable(socket, (uintptr_t)zeros, unread);
        lacking += unread > 0 && !is_void(at) ? unread : 0;
        at += size;
    }
    send_number(socket, lacking);
    uintptr_t stack = (uintptr_t)&end;
    if (request->kind == COPY_TAKE &&
        (end < stack - OWN_STACK_REACH || request->address > stack + OWN_STACK_REACH))
        syscall(SYS_madvise, request->address, request->size, MADV_DONTNEED);
}

static void detach(int socket, int resume, int parent)
{
    /* Where the kernel kills one process for memory, it is this one. */
    long score = open_file("/proc/self/oom_score_adj", O_WRONLY);
    syscall(SYS_write, score, "1000", 4);
    syscall(SYS_prctl, PR_SET_DUMPABLE, 0L, 0L, 0L, 0L);
    syscall(SYS_prctl, PR_SET_NAME, COPY_PROCESS_NAME, 0L, 0L, 0L);
    syscall(SYS_prctl, PR_SET_PDEATHSIG, (long)SIGKILL, 0L, 0L, 0L);
    if (syscall(SYS_getppid) != parent)
        leave();
    close_all_but(MIN(socket, resume), MAX(socket, resume));
    struct timeval lease = {.tv_sec = COPY_LEASE_SECONDS};
    if (syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &lease, sizeof lease) != 0 ||
        syscall(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &lease, sizeof lease) != 0)
        leave();
}

void copy_serve(int socket, int resume, int parent)
{
    detach(socket, resume, parent);
    for (;;) {
        struct copy_request request;
        long size =
            syscall(SYS_recvfrom, socket, &request, sizeof request, MSG_WAITALL, NULL, NULL);
        if (size < 0 && errno == EINTR)
            continue;
        if (size != sizeof request)
            leave();
        if (request.kind == COPY_RESUME)
            syscall(SYS_close, resume);
        else if (request.kind == COPY_MAPS)
            send_maps(socket);
        else if (request.kind != COPY_STAY)
            send_memory(socket, &request);
    }
}
