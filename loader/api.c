/* The calls of selftrace.h. They check what a caller of another release gives, and pass it on. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/attach_request.h"
#include "lib/base/macros.h"
#include "loader/arrival.h"
#include "loader/real.h"
#include "loader/start.h"
#include "loader/state.h"
#include "loader/threads.h"

#pragma GCC visibility push(default)
#include "include/selftrace.h"
#pragma GCC visibility pop

/* `own` is zeroed, and both begin with their size. */
static int take_options(void *own, size_t own_size, const void *given)
{
    size_t size = given ? *(const size_t *)given : 0;
    if (given && size < sizeof size)
        return -EINVAL;
    for (size_t i = own_size; i < size; i++)
        if (((const char *)given)[i] != 0)
            return -E2BIG;
    if (given)
        memcpy(own, given, MIN(size, own_size));
    return 0;
}

static struct callers_text empty_text(char *at, size_t size)
{
    if (at && size > 0)
        *at = 0;
    return (struct callers_text){at, at ? size : 0};
}

static int explain(int result, struct callers_text error)
{
    if (result < 0 && error.size > 0 && !*error.at)
        snprintf(error.at, error.size, "%s", attach_failure_text(-result));
    return result;
}

int selftrace_start(const struct selftrace_start_options *options)
{
    DEFER_TO_FIRST_COPY(selftrace_start, options);
    struct selftrace_start_options own = {0};
    const struct agent_api *agent;
    int cancel_state;
    int result = take_options(&own, sizeof own, options);
    if (result != 0)
        return result;
    struct callers_text error = empty_text(own.error, own.error_size);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    result = start_on_demand(&agent);
    if (result == 0)
        result = agent->start_session(own.settings, own.output, error);
    pthread_setcancelstate(cancel_state, NULL);
    return explain(result, error);
}

int selftrace_stop(int session)
{
    DEFER_TO_FIRST_COPY(selftrace_stop, session);
    const struct agent_api *agent = loader_any_agent();
    return agent && session > 0 ? agent->stop_session((uint32_t)session) : -ESRCH;
}

int selftrace_snapshot(const struct selftrace_snapshot_options *options)
{
    DEFER_TO_FIRST_COPY(selftrace_snapshot, options);
    struct selftrace_snapshot_options own = {0};
    int result = take_options(&own, sizeof own, options);
    if (result != 0 || own.reserved != 0)
        return result ? result : -E2BIG;
    struct callers_text error = empty_text(own.error, own.error_size);
    struct callers_text path = empty_text(own.path, own.path_size);
    const struct agent_api *agent = loader_any_agent();
    if (!agent)
        return explain(-ESRCH, error);
    return agent->snapshot((uint32_t)own.session, own.name ? own.name : "program", path, error);
}

/* Without a system call, since a program may label each request. A fork clears both. */
static const struct agent_api *running_agent(void)
{
    const struct agent_api *agent = loader_agent;
    return agent ? agent : loader_late_agent;
}

int selftrace_mark(const char *text)
{
    DEFER_TO_FIRST_COPY(selftrace_mark, text);
    const struct agent_api *agent = running_agent();
    return agent ? agent->mark(text) : 0;
}

int selftrace_label(const char *key, const char *value)
{
    DEFER_TO_FIRST_COPY(selftrace_label, key, value);
    const struct agent_api *agent = running_agent();
    struct sampled_thread *thread = agent ? threads_own(agent) : NULL;
    return thread ? agent->label(thread, key, value) : 0;
}
