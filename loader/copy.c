/*
 * Only a profiler may suspend the runtime. This one only asks for notifications, so it fits beside
 * another, does all its work while it is attached, and then declines to stay.
 */
#include "loader/copy.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "lib/base/attach_request.h"
#include "lib/base/clock.h"
#include "lib/base/macros.h"
#include "loader/real.h"

#define SUSPENSION_IN_PROGRESS UINT32_C(0x80131388)
#define SUSPEND_PATIENCE_NS (5 * NS_PER_S)
#define SUSPEND_RETRY_NS 200000
/* For the command to read the runtime's types, which lie in shared memory that no fork freezes. */
#define RESUME_WAIT_MS 8
#define REAPER_STACK (256 << 10)

/* Places in the tables of methods of IClassFactory, ICorProfilerCallback11 and -Info10. */
enum slot {
    QUERY_INTERFACE,
    ADD_REFERENCE,
    RELEASE,
    CREATE_INSTANCE,
    INITIALIZE_FOR_ATTACH = 80,
    LOAD_AS_NOTIFICATION_ONLY = 97,
    SUSPEND_RUNTIME = 97,
    RESUME_RUNTIME = 98,
};

typedef void (*method_fn)(void);
typedef uint32_t (*call_fn)(void *object, const void *first, void *second);

static const struct {
    uint32_t a;
    uint16_t b, c;
    uint8_t d[8];
} info10_id = {0x2f1b5152, 0xc869, 0x40c9, "\xaa\x5f\x3a\xbe\x02\x6b\xd7\x20"};

static uint32_t call(void *object, enum slot slot, const void *first, void *second)
{
    return (*(call_fn **)object)[slot](object, first, second);
}

static uint32_t failure(int code)
{
    return ATTACH_FAILED | (uint32_t)code;
}

/* A child that ends without a signal is seen only by those who ask for such. */
static void *reap(void *child)
{
    while (syscall(SYS_wait4, (pid_t)(intptr_t)child, NULL, __WALL, NULL) < 0 && errno == EINTR)
        continue;
    return NULL;
}

static void *run_reaper(void *child)
{
    prctl(PR_SET_NAME, "selftrace-reap");
    return reap(child);
}

static int start_reaper(pid_t child)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, REAPER_STACK);
    int code = REAL(pthread_create)(&thread, &attributes, run_reaper, (void *)(intptr_t)child);
    pthread_attr_destroy(&attributes);
    if (code != 0) {
        kill(child, SIGKILL);
        reap((void *)(intptr_t)child);
    }
    return code;
}

/* The runtime refuses during a collection. `began` is the time of the last try. */
static uint32_t suspend(void *info, uint64_t *began)
{
    for (uint64_t deadline = clock_now() + SUSPEND_PATIENCE_NS;;) {
        *began = clock_now();
        uint32_t result = call(info, SUSPEND_RUNTIME, NULL, NULL);
        if (result != SUSPENSION_IN_PROGRESS || *began > deadline)
            return result;
        nanosleep(&(struct timespec){.tv_nsec = SUSPEND_RETRY_NS}, NULL);
    }
}

/* Nothing between the suspension and its end takes a lock, or waits for the command without end. */
static uint32_t fork_suspended(void *info, int socket, int resume[2])
{
    uint64_t began;
    pid_t parent = getpid();
    if (suspend(info, &began) != 0)
        return failure(EBUSY);
    /* Without flags there is no SIGCHLD, and without libc no handler of pthread_atfork runs. */
    pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child == 0)
        copy_serve(socket, resume[1], parent);
    int code = errno;
    close(resume[1]);
    resume[1] = -1;
    poll(&(struct pollfd){.fd = resume[0]}, 1, RESUME_WAIT_MS);
    call(info, RESUME_RUNTIME, NULL, NULL);
    uint64_t pause_ms = (clock_now() - began) / NS_PER_MS + 1;
    if (child > 0)
        code = start_reaper(child);
    return code ? failure(code) : ATTACH_COPIED | (uint32_t)MIN(pause_ms, ATTACH_ERRNO_MASK);
}

static uint32_t make_copy(void *info, const struct sockaddr_un *address)
{
    int resume[2] = {-1, -1};
    int fd = REAL(socket)(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_ready = fd >= 0 &&
                    REAL(connect)(fd, (const struct sockaddr *)address, sizeof *address) == 0 &&
                    fcntl(fd, F_SETFL, 0) == 0 && pipe2(resume, O_CLOEXEC) == 0;
    uint32_t result = is_ready ? fork_suspended(info, fd, resume) : failure(errno);
    const int fds[] = {fd, resume[0], resume[1]};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    return result;
}

static uint32_t initialize_for_attach(void *self, void *runtime, const char *path, uint32_t size)
{
    (void)self;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    void *info;
    if (size == 0 || size >= sizeof address.sun_path)
        return failure(ENAMETOOLONG);
    if (call(runtime, QUERY_INTERFACE, &info10_id, &info) != 0)
        return failure(ENOSYS);
    memcpy(address.sun_path, path, size);
    /* The child and the reaper inherit this, so neither takes a signal of the host's. */
    sigset_t all, before;
    sigfillset(&all);
    REAL(pthread_sigmask)(SIG_SETMASK, &all, &before);
    uint32_t result = make_copy(info, &address);
    REAL(pthread_sigmask)(SIG_SETMASK, &before, NULL);
    call(info, RELEASE, NULL, NULL);
    return result;
}

/* The runtime asks only for versions of the callback, and calls none of them before it stays. */
static uint32_t query_interface(void *self, const void *id, void **out)
{
    (void)id;
    *out = self;
    return 0;
}

static uint32_t count_reference(void)
{
    return 1;
}

static uint32_t answer_yes(void *self, int32_t *answer)
{
    (void)self;
    *answer = 1;
    return 0;
}

static const method_fn profiler_methods[] = {
    [QUERY_INTERFACE] = (method_fn)query_interface,
    [ADD_REFERENCE] = (method_fn)count_reference,
    [RELEASE] = (method_fn)count_reference,
    [INITIALIZE_FOR_ATTACH] = (method_fn)initialize_for_attach,
    [LOAD_AS_NOTIFICATION_ONLY] = (method_fn)answer_yes,
};

static uint32_t create_instance(void *self, void *outer, const void *id, const void **out)
{
    static const method_fn *const profiler = profiler_methods;
    (void)self, (void)outer, (void)id;
    *out = &profiler;
    return 0;
}

void *copy_profiler_factory(void)
{
    static const method_fn methods[] = {(method_fn)query_interface, (method_fn)count_reference,
                                        (method_fn)count_reference, (method_fn)create_instance};
    static const method_fn *factory = methods;
    return &factory;
}
