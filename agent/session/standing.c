#include "agent/session/standing.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/limits.h"
#include "agent/core/log.h"
#include "agent/core/settings_watch.h"
#include "agent/native/native_memory.h"
#include "agent/session/ending.h"
#include "agent/session/features.h"
#include "agent/session/sessions.h"
#include "config/environment.h"
#include "config/load.h"
#include "lib/base/clock.h"

#define COLLECT_VARIABLE "SELFTRACE_COLLECT_PID"

/* The mistakes that a host survives, each ended by a NUL. */
struct warnings {
    struct buf texts;
    size_t count;
};

static const struct loader_services *loader;
static struct settings first; /* until the start */
static bool wants_inlined;
static uint32_t session_id;
static const char *collect_settings; /* a file that exists for as long as `collect` does */

static struct {
    char *path; /* NULL where none is followed */
    bool has_existed;
    bool had_text;
    char *in_force; /* as essence_of gives it */
    size_t warning_count;
    uint32_t reload_count;
    struct error error;
} file;

static void keep_warning(void *context, const char *message)
{
    struct warnings *warnings = context;
    buf_put(&warnings->texts, message, strlen(message) + 1);
    warnings->count++;
}

static void say_warnings(const struct warnings *warnings)
{
    const char *texts = (const char *)warnings->texts.data;
    for (size_t at = 0; at < warnings->texts.size; at += strlen(texts + at) + 1)
        log_warn("%s", texts + at);
}

static bool is_selected(const struct settings *settings)
{
    return loader->selects(settings->processes ? settings->processes : "auto");
}

bool standing_prepare(const struct loader_services *services)
{
    struct error error;
    struct warnings warnings = {0};
    loader = services;
    bool loaded =
        (environment_freeze() || error_set(&error, "out of memory")) &&
        settings_load_for_host(&first, loader->default_settings, keep_warning, &warnings, &error);
    bool selected = !loader->late && is_selected(&first);
    log_configure(first.log, first.log_file);
    if (selected)
        say_warnings(&warnings);
    buf_release(&warnings.texts);
    file.warning_count = warnings.count;

    /* `collect` removes its settings as it ends, and its command's descendants may go on. */
    bool outlived_collect = !loaded && error.code == ENOENT && environment_get(COLLECT_VARIABLE);
    if (!loaded && selected && !outlived_collect)
        log_warn("%s; %s runs untraced", error.message, loader->program);
    /* The file may turn tracing on later, unless the environment has the last word. */
    bool wanted = loader->late ||
                  (loaded && selected && (first.enabled || !environment_get("SELFTRACE_ENABLED")));
    first.enabled &= !loader->late;
    wants_inlined = first.inlined;
    if (!wanted)
        settings_release(&first);
    return wanted;
}

bool standing_wants_inlined(void)
{
    return wants_inlined;
}

/* What a session is made of: an edit that leaves this alone need not cost the recorder its past. */
static char *essence_of(const struct settings *settings, bool with_triggers)
{
    struct settings essential = *settings;
    essential.triggers.count = with_triggers ? essential.triggers.count : 0;
    essential.log = LOG_LEVEL_OFF;
    essential.inlined = true;
    essential.log_file = essential.processes = (char[]){""};
    struct buf text = {0};
    settings_print(&essential, &text);
    return buf_take_text(&text);
}

/* Those stand for a descriptor, which may be another file by now. */
static bool names_descriptor(const char *path)
{
    return strncmp(path, "/proc/", strlen("/proc/")) == 0 ||
           strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 || strcmp(path, "/dev/stdin") == 0;
}

static void follow_file(const char *named)
{
    file.has_existed = named && *named;
    const char *path = file.has_existed ? named : loader->default_settings;
    if (names_descriptor(path))
        return;
    struct buf absolute = {0};
    char *folder = path[0] == '/' ? NULL : environment_folder();
    buf_printf(&absolute, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    file.path = buf_take_text(&absolute);
    file.in_force = essence_of(&first, true);
    struct stat status;
    file.had_text = stat(path, &status) == 0 && status.st_size > 0;
    settings_watch_init(file.path);
}

/* Takes over `settings`. */
static bool replace_session(struct settings *settings, struct error *error)
{
    if (!collect_settings && settings->output && *settings->output)
        features.control.set_folder(settings->output, settings->output_is_default);
    bool enabled = settings->enabled;
    bool has_heir = enabled && settings->window_ns != 0 && settings->keep_in == KEEP_IN_MEMORY;
    uint32_t next = enabled ? sessions_add(settings, &(struct session_options){0}, error) : 0;
    settings_release(settings);
    if (enabled && next == 0)
        return false;
    const struct session *last = sessions_find(session_id);
    if (has_heir && last && last->output)
        output_bequeath(last->output);
    sessions_stop(session_id);
    session_id = next;
    sessions_settle();
    return true;
}

bool standing_start(struct error *error)
{
    const char *named = environment_get(SETTINGS_FILE_VARIABLE);
    if (!loader->late && environment_get(COLLECT_VARIABLE) && named)
        collect_settings = named;
    else if (!loader->late)
        follow_file(named);
    limits_fit(&first);
    native_memory_start(loader, &first);
    return replace_session(&first, error);
}

/* A restart would skip a misspelt key, but here there are better settings to keep. */
static bool read_edit(const struct settings_edit *edit, struct settings *settings,
                      struct error *error)
{
    if (edit->bytes.size == 0 && file.had_text)
        return error_set(error, "%s is empty", file.path);
    file.had_text |= edit->bytes.size > 0;
    struct warnings warnings = {0};
    bool ok =
        settings_reload_for_host(settings, file.path, &edit->bytes, keep_warning, &warnings, error);
    if (ok && warnings.count > file.warning_count) {
        for (size_t at = 0; at < warnings.texts.size; at++)
            warnings.texts.data[at] = warnings.texts.data[at] ? warnings.texts.data[at] : ' ';
        warnings.texts.size -= warnings.texts.size > 0;
        ok = error_set(error, "%s", buf_text(&warnings.texts));
    }
    file.warning_count = ok ? warnings.count : file.warning_count;
    buf_release(&warnings.texts);
    return ok;
}

/* The events that triggers turn on are among the other settings. */
static bool records_the_same(const struct session *session, const struct settings *settings)
{
    char *before = essence_of(&session->settings, false);
    char *after = essence_of(settings, false);
    bool same = before && after && strcmp(before, after) == 0;
    free(before);
    free(after);
    return same;
}

static void swap_triggers(struct session *session, struct settings *settings)
{
    ending_expect_triggers();
    observers_leave(session, features.triggers);
    __typeof__(settings->triggers) older = session->settings.triggers;
    session->settings.triggers = settings->triggers;
    settings->triggers = older;
    observers_rejoin(session, features.triggers, clock_now());
}

static bool apply(struct settings *settings, struct error *error)
{
    settings->enabled &= is_selected(settings);
    char *essence = essence_of(settings, true);
    if (!essence)
        return error_set(error, "out of memory");
    log_change(settings->log, settings->log_file);
    limits_fit(settings);
    struct session *session = sessions_find(session_id);
    bool is_new = !file.in_force || strcmp(essence, file.in_force) != 0;
    bool goes_on =
        session && session->state <= SESSION_RUNNING && records_the_same(session, settings);
    if (goes_on && is_new)
        swap_triggers(session, settings);
    if (goes_on) {
        char *older = session->settings.log_file;
        session->settings.log = settings->log;
        session->settings.log_file = settings->log_file;
        settings->log_file = older;
    }
    bool ok = !is_new || goes_on || replace_session(settings, error);
    if (ok && is_new) {
        log_info("reloaded %s", file.path);
        file.reload_count++;
    }
    free(ok ? file.in_force : essence);
    file.in_force = ok ? essence : file.in_force;
    return ok;
}

static void reload(const struct settings_edit *edit)
{
    struct settings settings = {0};
    file.error = edit->error;
    /* As after a change of user or root, which is no mistake. */
    if (!edit->is_readable)
        log_info("%s; the settings stay as they were", file.error.message);
    else if (!read_edit(edit, &settings, &file.error) || !apply(&settings, &file.error))
        log_warn("%s; the settings stay as they were", file.error.message);
    else
        file.error = (struct error){0};
    file.has_existed |= edit->is_readable;
    settings_release(&settings);
}

void standing_follow(void)
{
    /* A descendant that outlives `collect` has nobody to take its trace, and no cap on it. */
    if (collect_settings && access(collect_settings, F_OK) != 0 && errno == ENOENT)
        sessions_stop(session_id);
    struct settings_edit *edit = settings_watch_take();
    if (edit)
        reload(edit);
    settings_edit_free(edit);
}

struct standing_report standing_report(void)
{
    return (struct standing_report){file.path && file.has_existed ? file.path : "",
                                    file.reload_count, file.error.message};
}
