#include "loader/actions.h"

#include <errno.h>

#include "loader/ending.h"
#include "loader/faults.h"
#include "loader/libc.h"
#include "loader/masks.h"
#include "loader/real.h"
#include "loader/signal_stack.h"
#include "loader/state.h"

enum {
    KEPT_COPIES = 4
};

/* What the host set, for each signal whose real action is ours. */
static struct sigaction host_defaults[NSIG];
/* A handler may read one copy while another thread writes the next. */
static struct sigaction host_sample_actions[KEPT_COPIES];
static atomic_uint next_copy;
static atomic_uint current_copy;
/* Whether we added SAMPLE_SIGNAL to the mask of the host's handler. */
static atomic_bool mask_widened[NSIG];

bool action_is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static struct sigaction host_sample_action(void)
{
    return host_sample_actions[current_copy];
}

static void keep_sample_action(const struct sigaction *action)
{
    unsigned copy = (atomic_fetch_add(&next_copy, 1) + 1) % KEPT_COPIES;
    host_sample_actions[copy] = *action;
    current_copy = copy;
}

void action_run(const struct sigaction *action, int number, siginfo_t *info, ucontext_t *context)
{
    sigset_t mask = action->sa_mask;
    for (int other = 1; other < NSIG; other++)
        if (other != number && sigismember(&context->uc_sigmask, other) == 1)
            sigaddset(&mask, other);
    if (!(action->sa_flags & SA_NODEFER))
        sigaddset(&mask, number);
    REAL(pthread_sigmask)(SIG_SETMASK, &mask, NULL);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
}

static void forward(int number, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = host_sample_action();
    if (masks_hold_back(info, context) || !action_is_handler(&action))
        return;
    if ((unsigned)action.sa_flags & SA_RESETHAND) {
        struct sigaction reset = action;
        reset.sa_handler = SIG_DFL;
        keep_sample_action(&reset);
    }
    action_run(&action, number, info, context);
}

/* Go's runtime asks for just this, and takes a needless SIGURG as a matter of course. */
static bool is_go_runtime(const struct sigaction *action)
{
    const int flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    if (!action_is_handler(action) || (action->sa_flags & flags) != flags)
        return false;
    for (int number = 1; number <= SIGSYS; number++)
        if (number != SIGKILL && number != SIGSTOP && sigismember(&action->sa_mask, number) != 1)
            return false;
    return true;
}

/*
 * The kernel drops a signal sent to a thread on which a sample is pending. Go stops a goroutine
 * with one such signal and never sends a second, so it gets every sample in case one hid its own.
 */
static void repeat_for_go(int number, siginfo_t *info, void *context)
{
    if (!action_is_handler(&host_sample_actions[current_copy]))
        return;
    struct sigaction action = host_sample_action();
    if (is_go_runtime(&action))
        action.sa_sigaction(number, info, context);
}

static void on_sample_signal(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    const struct agent_api *agent = loader_agent;
    if (agent && agent->owns_signal(info)) {
        agent->take_sample(info, context);
        repeat_for_go(number, info, context);
    } else {
        forward(number, info, context);
    }
    errno = saved_errno;
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == on_sample_signal || action->sa_sigaction == ending_on_signal;
}

static int install_ours(int number, const struct sigaction *hosts, struct sigaction *old)
{
    struct sigaction ours = {
        .sa_sigaction = number == SAMPLE_SIGNAL ? on_sample_signal : ending_on_signal,
        .sa_flags = SA_SIGINFO | SA_ONSTACK |
                    (action_is_handler(hosts) ? hosts->sa_flags & SA_RESTART : SA_RESTART),
    };
    if (action_is_handler(hosts) && (hosts->sa_flags & SA_ONSTACK))
        signal_stack_expect_handler(true);
    sigfillset(&ours.sa_mask);
    return REAL(sigaction)(number, &ours, old);
}

/* libc adds its restorer to an action, and the kernel drops what cannot be blocked. */
static struct sigaction as_libc_reports(int number, const struct sigaction *action)
{
    struct sigaction real;
    REAL(sigaction)(number, NULL, &real);
    struct sigaction reported = *action;
    reported.sa_flags |= real.sa_flags & ~(SA_SIGINFO | SA_ONSTACK | SA_RESTART);
    reported.sa_restorer = real.sa_restorer;
    sigdelset(&reported.sa_mask, SIGKILL);
    sigdelset(&reported.sa_mask, SIGSTOP);
    return reported;
}

static void keep(int number, const struct sigaction *action)
{
    if (number == SAMPLE_SIGNAL)
        keep_sample_action(action);
    else
        host_defaults[number] = *action;
}

static struct sigaction kept(int number)
{
    return number == SAMPLE_SIGNAL ? host_sample_action() : host_defaults[number];
}

static bool stands_in_for(int number, const struct sigaction *action)
{
    return number == SAMPLE_SIGNAL || (action->sa_handler == SIG_DFL && ending_watches(number));
}

/*
 * A sample on top of a handler would overflow an alternate stack that was sized for one signal.
 * One with SA_NODEFER is left open, since it may jump out and never restore the mask.
 */
static int install_hosts(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction widened = *action;
    bool on_stack = action_is_handler(action) && (action->sa_flags & SA_ONSTACK);
    bool blocks = sigismember(&action->sa_mask, SAMPLE_SIGNAL) == 1;
    bool widen = on_stack && !blocks && !(action->sa_flags & SA_NODEFER);
    if (on_stack)
        signal_stack_expect_handler(widen || blocks);
    if (widen)
        sigaddset(&widened.sa_mask, SAMPLE_SIGNAL);
    faults_stand_in(number, &widened);
    int result = REAL(sigaction)(number, &widened, old);
    if (result == 0)
        mask_widened[number] = widen;
    return result;
}

static void adopt(int number)
{
    struct sigaction real;
    if (REAL(sigaction)(number, NULL, &real) != 0 || is_ours(&real))
        return;
    if (stands_in_for(number, &real)) {
        keep(number, &real);
        install_ours(number, &real, NULL);
    } else if (action_is_handler(&real) && (real.sa_flags & SA_ONSTACK)) {
        install_hosts(number, &real, NULL);
    }
}

static int change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!loader_agent || number < 1 || number >= NSIG)
        return REAL(sigaction)(number, action, old);

    struct sigaction kept_before = kept(number);
    bool widened_before = mask_widened[number];
    struct sigaction real_before;
    int result;
    bool is_own_change = action && loader_own_agent();
    if (is_own_change)
        faults_hold_reads(number);
    if (!is_own_change) {
        result = REAL(sigaction)(number, action, &real_before);
    } else if (stands_in_for(number, action)) {
        result = install_ours(number, action, &real_before);
        struct sigaction reported = as_libc_reports(number, action);
        keep(number, &reported);
        mask_widened[number] = false;
    } else {
        result = install_hosts(number, action, &real_before);
    }
    if (is_own_change)
        faults_release_reads(number);
    if (result == 0 && old) {
        faults_show_hosts(&real_before);
        if (widened_before)
            sigdelset(&real_before.sa_mask, SAMPLE_SIGNAL);
        *old = is_ours(&real_before) ? kept_before : real_before;
    }
    return result;
}

HOOK sighandler_t signal(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigaction old;
    if (!loader_agent || handler == SIG_ERR || number < 1 || number >= NSIG)
        return REAL(signal)(number, handler);
    if (stands_in_for(number, &action)) {
        if (libc_signal_masks_itself)
            sigaddset(&action.sa_mask, number);
        return change_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
    }
    /* libc's own, because only libc knows what siginterrupt asked for. */
    bool is_own_change = loader_own_agent() != NULL;
    if (is_own_change)
        faults_hold_reads(number);
    old.sa_handler = REAL(signal)(number, handler);
    if (is_own_change) {
        faults_release_reads(number);
        mask_widened[number] = false;
    }
    faults_show_hosts(&old);
    return is_ours(&old) ? SIG_DFL : old.sa_handler;
}

HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return change_action(number, action, old);
}

void actions_install(void)
{
    for (int number = 1; number < NSIG; number++)
        adopt(number);
}

bool actions_guard(void)
{
    if (host_sample_action().sa_handler != SIG_IGN)
        adopt(SAMPLE_SIGNAL);
    return true;
}

void actions_withdraw(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (number != SAMPLE_SIGNAL && !ending_watches(number) && !mask_widened[number])
            continue;
        if (REAL(sigaction)(number, NULL, &action) != 0)
            continue;
        bool stood_in = faults_show_hosts(&action);
        if (is_ours(&action))
            action = kept(number);
        else if (mask_widened[number])
            sigdelset(&action.sa_mask, SAMPLE_SIGNAL);
        else if (!stood_in)
            continue;
        REAL(sigaction)(number, &action, NULL);
    }
}

bool actions_widened_any(const sigset_t *signals)
{
    for (int number = 1; number < NSIG; number++)
        if (mask_widened[number] && sigismember(signals, number) == 1)
            return true;
    return false;
}

bool actions_host_handles_sample_signal(void)
{
    struct sigaction action = host_sample_action();
    return action_is_handler(&action);
}

void actions_hand_over(void)
{
    struct sigaction hosts = host_sample_action();
    struct sigaction real;
    if (hosts.sa_handler == SIG_IGN && REAL(sigaction)(SAMPLE_SIGNAL, NULL, &real) == 0 &&
        is_ours(&real))
        REAL(sigaction)(SAMPLE_SIGNAL, &hosts, NULL);
}

void actions_take_back(void)
{
    if (host_sample_action().sa_handler == SIG_IGN && loader_own_agent())
        adopt(SAMPLE_SIGNAL);
}
