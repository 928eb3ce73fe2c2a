#include "cli/model/selection.h"

#include <sys/stat.h>

#include "config/values.h"

static bool read_split(struct selection *selection, const char *text, struct error *error)
{
    static const char *const names[] = {"none", "process", "thread", "label", "route", NULL};
    static const char by_key[] = "label:";
    size_t split = SPLIT_LABEL;
    if (strncasecmp(text, by_key, strlen(by_key)) == 0 && text[strlen(by_key)])
        selection->split_key = text + strlen(by_key);
    else if (!options_choose(text, names, "value of --split", &split, error))
        return false;
    selection->split = (enum split)split;
    return true;
}

static bool read_time(const struct option_value *flag, const char *name, uint64_t *ns,
                      struct error *error)
{
    if (flag->given && !duration_parse(span_of(flag->text), ns, error))
        return error_prefix(error, "%s", name);
    *ns = MIN(*ns, INT64_MAX);
    return true;
}

/* Logs and error pages often give a whole traceparent: 00-TRACE-SPAN-FLAGS. */
static bool read_trace_id(struct selection *selection, struct error *error)
{
    const size_t half = 16;
    const char *id = selection->trace_id;
    bool is_parent = strlen(id) > 2 && id[2] == '-';
    id += is_parent ? strlen("00-") : 0;
    uint64_t *numbers = selection->trace_id_numbers;
    if (strspn(id, "0123456789abcdefABCDEF") == 2 * half &&
        id[2 * half] == (is_parent ? '-' : '\0')) {
        for (size_t i = 0; i < 2; i++) {
            char *digits = strndup(id + i * half, half);
            numbers[i] = strtoull(digits, NULL, 16);
            free(digits);
        }
    }
    return numbers[0] || numbers[1] ||
           error_set(error, "--trace-id: \"%s\" is not 32 hex digits, of which one is not 0",
                     selection->trace_id);
}

static bool check_folders(const char *list, struct error *error)
{
    for (const char *at = list; at; at = at[strcspn(at, ":")] ? strchr(at, ':') + 1 : NULL) {
        int length = (int)strcspn(at, ":");
        char *folder = strndup(at, (size_t)length);
        struct stat status;
        bool ok = stat(folder, &status) == 0 && S_ISDIR(status.st_mode);
        free(folder);
        if (!ok)
            return error_set(error, "--symbols: \"%.*s\" is not a folder", length, at);
    }
    return true;
}

static bool check_url(const char *flag, const char *url, struct error *error)
{
    return !url || strncmp(url, "http://", 7) == 0 || strncmp(url, "https://", 8) == 0 ||
           error_set(error, "%s: \"%s\" does not start with http:// or https://", flag, url);
}

bool selection_read(struct selection *selection, const struct option_value *flags,
                    struct error *error)
{
    *selection = (struct selection){
        .process = flags[SELECTION_PROCESS].text,
        .thread = flags[SELECTION_THREAD].text,
        .label = flags[SELECTION_LABEL].text,
        .route = flags[SELECTION_ROUTE].text,
        .trace_id = flags[SELECTION_TRACE_ID].text,
        .idle = flags[SELECTION_IDLE].number,
        .my_code = flags[SELECTION_MY_CODE].text,
        .lines = flags[SELECTION_LINES].number,
        .symbols = flags[SELECTION_SYMBOLS].text,
        .symbol_server = flags[SELECTION_SYMBOL_SERVER].text,
        .debuginfod = flags[SELECTION_DEBUGINFOD].text,
    };
    if (flags[SELECTION_SPLIT].given && !read_split(selection, flags[SELECTION_SPLIT].text, error))
        return false;
    if (selection->label && (!strchr(selection->label, '=') || selection->label[0] == '='))
        return error_set(error, "--label: \"%s\" is not KEY=VALUE", selection->label);
    if (selection->trace_id && !read_trace_id(selection, error))
        return false;
    if (!read_time(&flags[SELECTION_FROM], "--from", &selection->from_ns, error) ||
        !read_time(&flags[SELECTION_TO], "--to", &selection->to_ns, error))
        return false;
    if (flags[SELECTION_TO].given && selection->to_ns <= selection->from_ns)
        return error_set(error, "--to must be later than --from, or than the start");
    return check_url("--debuginfod", selection->debuginfod, error) &&
           check_url("--symbol-server", selection->symbol_server, error) &&
           check_folders(selection->symbols, error);
}
