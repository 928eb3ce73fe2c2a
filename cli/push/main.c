/*
 * The program that `selftrace push` turns into. Linked into the command, its libraries would make
 * every other command five times as slow to start.
 */
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/installation.h"
#include "cli/push/endpoint.h"
#include "cli/push/flags.h"
#include "cli/push/loop.h"
#include "config/values.h"
#include "lib/base/clock.h"

#define USUAL_PERIOD (15 * NS_PER_S)
#define LONGEST_PERIOD (3600 * NS_PER_S)

struct push {
    const struct option_value *flags;
    const char *url; /* NULL where nothing is sent */
    struct pyroscope server;
    struct sender sender;
    char hostname[HOST_NAME_MAX + 1];
};

/* An empty one counts as not set. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static const char *flag_or(const struct push *push, size_t flag, const char *name)
{
    return push->flags[flag].given ? push->flags[flag].text : variable(name);
}

static bool read_labels(struct push *push, const struct arguments *arguments, struct error *error)
{
    gethostname(push->hostname, sizeof push->hostname - 1);
    const char *pod = variable("POD_NAME");
    const char *const usual[][2] = {
        {"service_name", flag_or(push, SERVICE, "SELFTRACE_PUSH_SERVICE")},
        {"hostname", push->hostname},
        {"pod", !pod && variable("KUBERNETES_SERVICE_HOST") ? push->hostname : pod},
        {"namespace", variable("POD_NAMESPACE")},
    };
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (usual[i][1] && usual[i][1][0] &&
            !pyroscope_set_label(&push->server, span_of(usual[i][0]), usual[i][1], error))
            return false;
    }
    VEC_FOREACH (label, &arguments->list) {
        const char *sign = strchr(*label, '=');
        if (!sign || strcmp(*label, "service_name=") == 0)
            return error_set(error, "--label '%.80s' is not KEY=VALUE", *label);
        if (!pyroscope_set_label(&push->server, (struct span){*label, (size_t)(sign - *label)},
                                 sign + 1, error))
            return false;
    }
    return true;
}

static bool read_credentials(struct push *push, struct error *error)
{
    const struct option_value *flags = push->flags;
    const char *user = flag_or(push, USER, "SELFTRACE_PUSH_USER");
    const char *token = variable("SELFTRACE_PUSH_TOKEN");
    const char *password = variable("SELFTRACE_PUSH_PASSWORD");
    push->server.http = (struct http_settings){
        .ca_file = flags[CA_FILE].text,
        .cert_file = flags[CERT_FILE].text,
        .key_file = flags[KEY_FILE].text,
        .user = user,
        .secret = user ? password : token,
        .secret_file = flags[user ? PASSWORD_FILE : TOKEN_FILE].text,
    };
    if ((user != NULL) != (password || flags[PASSWORD_FILE].given))
        return error_set(error, "--user goes with --password-file or SELFTRACE_PUSH_PASSWORD");
    if (user && (token || flags[TOKEN_FILE].given))
        return error_set(error, "give a token, or a user and a password, but not both");
    for (size_t i = CA_FILE; i <= KEY_FILE; i++) {
        if (flags[i].given && access(flags[i].text, R_OK) != 0)
            return error_set_system(error, errno, "%s %s", command_push.syntax.options[i].names[0],
                                    flags[i].text);
    }
    return true;
}

static bool read_flags(struct push *push, const struct arguments *arguments, struct error *error)
{
    const struct option_value *flags = push->flags;
    push->url = flag_or(push, SERVER, "SELFTRACE_PUSH_SERVER");
    for (size_t i = SERVER; !push->url && i < command_push.syntax.option_count; i++) {
        if (flags[i].given)
            return error_set(error, "%s needs --server", command_push.syntax.options[i].names[0]);
    }
    if (!push->url)
        return flags[PROMETHEUS].given ||
               error_set(error, "give --server URL, --prometheus PORT or both");
    if (flags[ONCE].number && flags[PROMETHEUS].given)
        return error_set(error, "--once leaves no time for --prometheus");
    push->sender.loading.physical = flags[PHYSICAL].number;
    uint64_t *period_ns = &push->sender.period_ns;
    if (flags[PERIOD].given && (!duration_parse(span_of(flags[PERIOD].text), period_ns, error) ||
                                *period_ns < NS_PER_S || *period_ns > LONGEST_PERIOD))
        return error_set(error, "--period is a time from 1s to 1h");
    return pyroscope_set_address(&push->server, push->url,
                                 flag_or(push, TENANT, "SELFTRACE_PUSH_TENANT"), error) &&
           read_credentials(push, error) && read_labels(push, arguments, error);
}

/* A sidecar may start before the service has made it. */
static bool check_folder(const char *folder, bool may_make, struct error *error)
{
    struct stat status;
    if (may_make && mkdir(folder, 0700) == 0)
        command_say("made %s, which did not exist", folder);
    if (stat(folder, &status) != 0)
        return error_set_system(error, errno, "cannot follow %s", folder);
    return S_ISDIR(status.st_mode) || error_set(error, "%s is not a folder of chunks", folder);
}

static bool open_sender(struct push *push, struct error *error)
{
    const struct http_settings *http = &push->server.http;
    struct sender *sender = &push->sender;
    sender->labeller = pyroscope_labeller(&push->server);
    SCOPED(buf) path = {0};
    if (push->flags[STATE].given)
        buf_put_text(&path, push->flags[STATE].text);
    else
        buf_printf(&path, "%s/push.state", sender->folder);
    bool ok = pyroscope_open(&push->server, error) &&
              ledger_open(&sender->ledger, buf_text(&path), error);
    if (ok && sender->ledger.damaged_lines > 0)
        command_say("%s was damaged, so some profiles may be sent twice", buf_text(&path));
    if (ok && (http->secret || http->secret_file) && strncasecmp(push->url, "https", 5) != 0)
        command_say("the %s goes unencrypted, since --server is not https",
                    http->user ? "password" : "token");
    if (ok && !push->flags[ONCE].number)
        command_say("following %s", sender->folder);
    return ok;
}

static int follow(struct push *push, const char *folder)
{
    const struct option_value *address = &push->flags[PROMETHEUS];
    struct sender *sender = push->url ? &push->sender : NULL;
    bool once = push->flags[ONCE].number;
    struct endpoint endpoint;
    struct error error;
    push->sender.folder = folder;
    if (!check_folder(folder, !once, &error) || (sender && !open_sender(push, &error)) ||
        (address->given &&
         !endpoint_start(&endpoint, address->text, folder, sender ? &sender->tally : NULL, &error)))
        return command_fail(EXIT_CODE_FAILED, "%s", error.message);
    bool done = push_loop(sender, once);
    if (address->given)
        endpoint_stop(&endpoint);
    const struct push_tally *tally = &push->sender.tally;
    return done && !(once && (tally->refused || tally->lost_chunks)) ? EXIT_CODE_DONE
                                                                     : EXIT_CODE_FAILED;
}

static int run(const struct arguments *arguments)
{
    struct push push = {.flags = arguments->options};
    push.sender = (struct sender){.period_ns = USUAL_PERIOD, &push.server, .ledger.fd = -1};
    SCOPED(settings) settings = {0};
    struct error error;
    int code = EXIT_CODE_USAGE;
    push_catch_signals();
    if (!read_flags(&push, arguments, &error))
        command_say("push: %s", error.message);
    else if (arguments->operands.count > 0)
        code = follow(&push, arguments->operands.items[0]);
    else if (installation_load_settings(&settings, NULL, NULL, 0))
        code = follow(&push, settings.output);
    ledger_release(&push.sender.ledger);
    sample_labeller_release(&push.sender.labeller);
    pyroscope_release(&push.server);
    return code;
}

int main(int count, char **words)
{
    struct command push = command_push;
    push.run = run;
    return command_run(&push, words + (count > 0));
}
