#include "agent/session/agent_thread.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/sampler/cpu_timer.h"
#include "lib/base/clock.h"
#include "lib/base/macros.h"

/* libc takes the host's thread-local variables out of this, so it is tried larger on EINVAL. */
#define STACK_SIZE ((size_t)1024 * 1024)
#define JOIN_SLICE (100 * NS_PER_MS)
enum {
    MAX_THREADS = 8,
    UNSHARE_FIRST = 2, /* CLOSE_RANGE_UNSHARE */
};

int (*agent_thread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *),
                           void *) = pthread_create;

static _Atomic pid_t tids[MAX_THREADS];
static _Atomic uint64_t cpu_of_ended;

static void replace_tid(pid_t old, pid_t new)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
        if (atomic_compare_exchange_strong(&tids[i], &(pid_t){old}, new))
            return;
}

static void *enter(void *argument)
{
    struct agent_thread *thread = argument;
    pid_t tid = gettid();
    thread->tid = tid;
    replace_tid(0, tid);
    prctl(PR_SET_NAME, thread->name);
    thread->run(thread->argument);
    replace_tid(tid, 0);
    cpu_of_ended += clock_read(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

static int create(struct agent_thread *thread)
{
    pthread_attr_t attributes;
    int code = pthread_attr_init(&attributes);
    if (code != 0)
        return code;
    code = EINVAL;
    for (size_t size = STACK_SIZE; code == EINVAL && size <= 64 * STACK_SIZE; size *= 8) {
        pthread_attr_setstacksize(&attributes, size);
        code = agent_thread_create(&thread->handle, &attributes, enter, thread);
    }
    pthread_attr_destroy(&attributes);
    return code;
}

bool agent_thread_start(struct agent_thread *thread, const char *name, void (*run)(void *),
                        void *argument, struct error *error)
{
    *thread = (struct agent_thread){.name = name, .run = run, .argument = argument};
    /* The system call itself, since the loader's hook would leave the sample's signal open. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, _NSIG / 8);
    int code = create(thread);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, _NSIG / 8);
    thread->started = code == 0;
    return code == 0 || error_set_system(error, code, "cannot start a thread");
}

bool agent_thread_join(struct agent_thread *thread, uint64_t deadline)
{
    if (!thread->started)
        return true;
    /* In slices, since the one timed join that every libc has goes by the time of day. */
    for (bool joined = false; !joined;) {
        uint64_t now = clock_now();
        uint64_t slice = now < deadline ? MIN(deadline - now, JOIN_SLICE) : 0;
        struct timespec until = clock_timespec(clock_read(CLOCK_REALTIME) + slice);
        int code = pthread_timedjoin_np(thread->handle, NULL, &until);
        joined = code == 0;
        if (!joined && (code != ETIMEDOUT || slice == 0))
            return false;
    }
    /* A join returns a moment before the kernel stops counting the thread. */
    while (syscall(SYS_tgkill, getpid(), thread->tid, 0) == 0 && clock_now() < deadline)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 20 * NS_PER_US}, NULL);
    thread->started = false;
    thread->tid = 0;
    return true;
}

/* For a kernel older than 5.9. A copy that stayed open would keep the host's pipes from closing. */
static bool unshare_and_close(void)
{
    if (access("/proc/thread-self/fd", R_OK) != 0 || syscall(SYS_unshare, CLONE_FILES) != 0)
        return false;
    close(STDIN_FILENO); /* makes room in a full table */
    DIR *open_files = opendir("/proc/thread-self/fd");
    for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(open_files))
            close(fd);
    }
    if (open_files)
        closedir(open_files);
    return true;
}

bool agent_thread_leave_descriptors(struct error *error)
{
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, UNSHARE_FIRST) != 0 &&
        !unshare_and_close())
        return error_set_system(error, errno, "the kernel refuses close_range and unshare");
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    return true;
}

bool agent_thread_has_tid(pid_t tid)
{
    for (size_t i = 0; i < MAX_THREADS; i++)
        if (tids[i] == tid)
            return true;
    return false;
}

size_t agent_thread_count(void)
{
    size_t count = 0;
    for (size_t i = 0; i < MAX_THREADS; i++)
        count += tids[i] != 0;
    return count;
}

uint64_t agent_thread_cpu_time(void)
{
    uint64_t total = cpu_of_ended;
    for (size_t i = 0; i < MAX_THREADS; i++) {
        pid_t tid = tids[i];
        total += tid ? thread_cpu_time(tid) : 0;
    }
    return total;
}
