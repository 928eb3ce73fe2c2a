#include "agent/session/standing.h"

#include <errno.h>
#include <unistd.h>

#include "agent/control/control.h"
#include "agent/session/sessions.h"

static char *collect_settings; /* a file that exists for as long as `collect` does */
static uint32_t session_id;

bool standing_start(const struct loader_services *services, struct settings *settings,
                    struct error *error)
{
    (void)services;
    const char *settings_file = getenv("SELFTRACE_CONFIG");
    if (getenv("SELFTRACE_COLLECT_PID") && settings_file)
        collect_settings = strdup(settings_file);
    else if (settings->output && *settings->output)
        control_set_folder(settings->output, settings->output_is_default);
    if (!settings->enabled) {
        settings_release(settings);
        return true;
    }
    session_id = sessions_add(settings, &(struct session_options){0}, error);
    sessions_settle();
    return session_id != 0;
}

uint64_t standing_follow(void)
{
    /* A descendant that outlives `collect` has nobody to take its trace, and no cap on it. */
    if (collect_settings && access(collect_settings, F_OK) != 0 && errno == ENOENT)
        sessions_stop(session_id);
    return UINT64_MAX;
}

struct standing_report standing_report(void)
{
    return (struct standing_report){"", 0, ""};
}
