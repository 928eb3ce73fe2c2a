#include <errno.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/installation.h"
#include "cli/model/selection.h"
#include "cli/push/flags.h"

/* clang-format off */
static const struct option_spec options[] = {
    [PROMETHEUS] = {{"--prometheus"}, OPTION_TEXT, "[HOST:]PORT",
        .help = "Serve counters and the agent's health at /metrics. PORT alone is for this "
                "machine, and :PORT for every interface."},
    [SERVER] = {{"--server"}, OPTION_TEXT, "URL",
        .help = "The Pyroscope server, or SELFTRACE_PUSH_SERVER."},
    [SERVICE] = {{"--service"}, OPTION_TEXT, "NAME",
        .help = "The label service_name, or SELFTRACE_PUSH_SERVICE. The default is the program."},
    [LABEL] = {{"--label"}, OPTION_LIST, "KEY=VALUE",
        .help = "Another label; without a VALUE, one to leave out. It may be repeated."},
    [PERIOD] = {{"--period"}, OPTION_TEXT, "TIME",
        .help = "How much time each profile covers, from 1s to 1h: 15s."},
    [PHYSICAL] = {{"--physical"}, .help = PHYSICAL_HELP},
    [TENANT] = {{"--tenant"}, OPTION_TEXT, "ID",
        .help = "For a server with several tenants, or SELFTRACE_PUSH_TENANT."},
    [TOKEN_FILE] = {{"--token-file"}, OPTION_TEXT, "FILE",
        .help = "Holds a bearer token; or SELFTRACE_PUSH_TOKEN does."},
    [USER] = {{"--user"}, OPTION_TEXT, "NAME",
        .help = "For basic authentication, or SELFTRACE_PUSH_USER."},
    [PASSWORD_FILE] = {{"--password-file"}, OPTION_TEXT, "FILE",
        .help = "Holds that user's password; or SELFTRACE_PUSH_PASSWORD does."},
    [CA_FILE] = {{"--ca-file"}, OPTION_TEXT, "FILE",
        .help = "The authorities to trust, in place of SSL_CERT_FILE or the system's."},
    [CERT_FILE] = {{"--cert-file"}, OPTION_TEXT, "FILE",
        .help = "A client certificate, in PEM."},
    [KEY_FILE] = {{"--key-file"}, OPTION_TEXT, "FILE",
        .help = "Its key, where that file lacks it."},
    [STATE] = {{"--state"}, OPTION_TEXT, "FILE",
        .help = "Where to keep track of what was sent: FOLDER/push.state."},
    [ONCE] = {{"--once"},
        .help = "Send what is there and exit, with 1 if any of it did not arrive."},
};
/* clang-format on */

static int run(const struct arguments *arguments)
{
    SCOPED(buf) path = {0};
    struct error error;
    SCOPED_VEC(const char *) words = {0};
    if (installation_library_path("selftrace-push", &path, &error)) {
        VEC_PUSH(&words, buf_text(&path));
        for (char **word = arguments->words; *word; word++)
            VEC_PUSH(&words, *word);
        VEC_PUSH(&words, NULL);
        execv(words.items[0], (char **)words.items);
        error_set_system(&error, errno,
                         "cannot run %s, which is built with libcurl and libmicrohttpd",
                         words.items[0]);
    }
    return command_fail(EXIT_CODE_FAILED, "%s", error.message);
}

const struct command command_push = {
    .name = "push",
    .summary = "Send profiles to a Pyroscope server, and serve metrics to Prometheus.",
    .usage = "[FOLDER] [--server URL] [--prometheus [HOST:]PORT] [options]",
    .description =
        "It runs beside the service and follows FOLDER, by default the output folder. After an\n"
        "outage or a restart it goes on where it was. On SIGTERM or Ctrl-C it sends what is left.\n"
        "POD_NAME and POD_NAMESPACE become the labels pod and namespace.\n",
    .examples = "selftrace push /traces --server http://pyroscope:4040 --service checkout\n"
                "selftrace push --server https://profiles.example.com --token-file /run/token\n"
                "selftrace push /traces --prometheus :9464\n",
    .syntax = {.options = options, .option_count = COUNT_OF(options), .max_operands = 1},
    .run = run,
};
