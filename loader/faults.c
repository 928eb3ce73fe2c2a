#include "loader/faults.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/macros.h"
#include "loader/fault_copy.h"
#include "loader/state.h"

#define BIT_OF(number) (UINT64_C(1) << ((number)-1))
#define FAULT_SIGNALS (BIT_OF(SIGSEGV) | BIT_OF(SIGBUS))
#define LONGEST_HOLD_MS 2000
/* What a read and our handler of its fault need beside the kernel's frame. */
#define HANDLER_STACK 1024

typedef void fault_handler(int number, siginfo_t *info, void *context);

/*
 * Each handler that the host has had keeps a stand-in of its own for good. So whoever has learnt of
 * one past the hooks, and passes faults on to it, reaches the handler that it stood for then.
 */
#define STAND_INS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
static fault_handler *_Atomic hosts_handlers[8];

static bool enabled;
static size_t page_size;
/* The signals for which ours was first after the last change through the hooks. */
static _Atomic uint64_t stood_in;
/* The host has gone past the hooks. It may do that again, and in the middle of a read. */
static atomic_bool given_up;
static atomic_uint readers;
static atomic_uint holders;
/* No code of the host's may run on the thread: its signals are blocked, but for the two. */
static THREAD_LOCAL volatile bool reading;
static THREAD_LOCAL volatile bool may_fault;

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS;
}

/* The kernel's own calls take 8 bytes for a mask, and a handler's stack is small. */
static uint64_t set_mask(uint64_t mask)
{
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
    return before;
}

__attribute__((noinline)) static void on_fault_in_read(int number, siginfo_t *info,
                                                       ucontext_t *context)
{
    bool was_sent = info->si_code <= 0 || (number == SIGBUS && info->si_code == BUS_MCEERR_AO);
    if (fault_copy_abandon(context) && !was_sent)
        return;
    /* It is the host's, and stays pending until the thread has its own mask again. */
    int saved_errno = errno;
    may_fault = false;
    set_mask(UINT64_MAX);
    sigaddset(&context->uc_sigmask, number);
    syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, info);
    errno = saved_errno;
}

/* Either call is a jump, so the host's handler has the stack that it would have untraced. */
#define DEFINE_STAND_IN(index)                                                                     \
    static void stand_in_##index(int number, siginfo_t *info, void *context)                       \
    {                                                                                              \
        if (reading)                                                                               \
            on_fault_in_read(number, info, context);                                               \
        else                                                                                       \
            hosts_handlers[index](number, info, context);                                          \
    }
STAND_INS(DEFINE_STAND_IN)
#define NAME_STAND_IN(index) stand_in_##index,
static fault_handler *const stand_ins[COUNT_OF(hosts_handlers)] = {STAND_INS(NAME_STAND_IN)};

/* NULL where `handler` is not ours. */
static fault_handler *stood_for(fault_handler *handler)
{
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (stand_ins[i] == handler)
            return hosts_handlers[i];
    return NULL;
}

/* Without SA_SIGINFO there may be no context, and one fault of ours would use up SA_RESETHAND. */
static bool suits_reads(unsigned long flags)
{
    return (flags & (SA_SIGINFO | SA_RESETHAND)) == SA_SIGINFO;
}

void faults_enable(void)
{
    page_size = (size_t)getpagesize();
    enabled = true;
}

void faults_stand_in(int number, struct sigaction *action)
{
    if (!enabled || given_up || !is_fault(number) || action->sa_handler == SIG_DFL ||
        action->sa_handler == SIG_IGN || !suits_reads((unsigned)action->sa_flags))
        return;
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++) {
        fault_handler *known = NULL;
        if (atomic_compare_exchange_strong(&hosts_handlers[i], &known, action->sa_sigaction) ||
            known == action->sa_sigaction) {
            action->sa_sigaction = stand_ins[i];
            return;
        }
    }
}

bool faults_show_hosts(struct sigaction *action)
{
    fault_handler *hosts = stood_for(action->sa_sigaction);
    if (hosts)
        action->sa_sigaction = hosts;
    return hosts != NULL;
}

/* The hooks do not see a raw system call, nor one through libc's own handle, as DllImport's is. */
static bool is_first_for(int number)
{
    struct {
        fault_handler *handler;
        unsigned long flags;
        void *restorer;
        uint64_t mask;
    } real = {0};
    syscall(SYS_rt_sigaction, number, NULL, &real, sizeof real.mask);
    return stood_for(real.handler) && suits_reads(real.flags);
}

void faults_hold_reads(int number)
{
    if (!is_fault(number))
        return;
    holders++;
    /* A reader waits for nothing, unless a debugger has stopped it. */
    for (int waited_ms = 0; readers > 0 && waited_ms < LONGEST_HOLD_MS; waited_ms++)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
}

void faults_release_reads(int number)
{
    if (!is_fault(number))
        return;
    if (enabled && is_first_for(number))
        stood_in |= BIT_OF(number);
    else
        stood_in &= ~BIT_OF(number);
    holders--;
}

/* A fault's frame is as large as the sample's, and the stack's lowest page may be a guard. */
static uintptr_t find_stack_floor(const ucontext_t *interrupted)
{
    uintptr_t low = (uintptr_t)interrupted->uc_stack.ss_sp;
    size_t size = interrupted->uc_stack.ss_size;
    if ((uintptr_t)interrupted - low >= size)
        return UINTPTR_MAX;
    return low + page_size + (low + size - (uintptr_t)interrupted) + HANDLER_STACK;
}

static void close_reads(const struct read_guard *guard)
{
    set_mask(UINT64_MAX);
    reading = may_fault = false;
    readers--;
    if (guard->mask_before != UINT64_MAX)
        set_mask(guard->mask_before);
}

static bool open_reads(const ucontext_t *interrupted, struct read_guard *guard)
{
    guard->stack_floor = interrupted ? find_stack_floor(interrupted) : 0;
    if (stood_in != FAULT_SIGNALS || given_up ||
        (uintptr_t)__builtin_frame_address(0) < guard->stack_floor)
        return false;
    guard->mask_before = interrupted ? UINT64_MAX : set_mask(UINT64_MAX);
    uint64_t hosts_mask = guard->mask_before;
    if (interrupted)
        __builtin_memcpy(&hosts_mask, &interrupted->uc_sigmask, sizeof hosts_mask);
    readers++;
    /* Where a sample is kept out, the alternate stack may be in use and a fault is no safer. */
    bool is_safe = holders == 0 && stood_in == FAULT_SIGNALS &&
                   !(hosts_mask & (FAULT_SIGNALS | BIT_OF(SAMPLE_SIGNAL)));
    if (is_safe && !(is_first_for(SIGSEGV) && is_first_for(SIGBUS)))
        given_up = true;
    if (!is_safe || given_up) {
        close_reads(guard);
        return false;
    }
    reading = may_fault = true;
    set_mask(~FAULT_SIGNALS);
    return true;
}

static bool read_guarded(uintptr_t address, void *to, size_t size)
{
    return fault_copy(address, to, size, &may_fault);
}

const struct guarded_reads faults_guarded_reads = {open_reads, read_guarded, close_reads};
