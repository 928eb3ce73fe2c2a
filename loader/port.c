#include "loader/port.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "lib/base/rich_debug_info.h"
#include "loader/real.h"
#include "loader/resume.h"
#include "loader/state.h"
#include "loader/streaming.h"

#define VARIABLE "DOTNET_DiagnosticPorts"
#define PORT_PATH "/dev/null/selftrace-port" /* no file can have it */

#define RICH_NAME "RichDebugInfo"

static char rich_entry[] = "DOTNET_" RICH_NAME "=" RICH_DEBUG_INFO_TEXT;

/* The arrays before and after port_announce, and the entry that it added. */
static char **plain_environment;
static char **announced_environment;
static char *announcement;
/* Whose port that is. It stays in a forked child, where a runtime must be resumed all the same. */
static const struct agent_api *announcer;
static bool has_tried; /* the runtime has met the agent, or been refused */

static bool is_variable(const char *entry)
{
    return strncmp(entry, VARIABLE "=", strlen(VARIABLE "=")) == 0;
}

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

size_t port_hiding_size(char *const *environment)
{
    size_t count = count_entries(environment);
    size_t text = 0;
    for (size_t i = 0; i < count; i++)
        if ((is_variable(environment[i]) && strstr(environment[i], PORT_PATH)) ||
            strcmp(environment[i], rich_entry) == 0)
            text += strlen(environment[i]);
    return text ? (count + 1) * sizeof(char *) + text : 0;
}

char *const *port_hide(char *const *environment, void *room)
{
    size_t count = count_entries(environment);
    char **copy = room;
    char *text = (char *)(copy + count + 1);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        char *entry = environment[i];
        if (strcmp(entry, rich_entry) == 0)
            continue;
        const char *path = is_variable(entry) ? strstr(entry, PORT_PATH) : NULL;
        if (!path) {
            copy[kept++] = entry;
            continue;
        }
        const char *rest = path + strlen(PORT_PATH);
        if (path[-1] == '=' && *rest == 0)
            continue;
        copy[kept++] = text;
        text = mempcpy(text, entry, (size_t)(path - entry) - (path[-1] == ';'));
        text = mempcpy(text, rest, strlen(rest) + 1);
    }
    copy[kept] = NULL;
    return copy;
}

void port_announce(bool with_inlined)
{
    const char *own = getenv(VARIABLE);
    if (own && strstr(own, PORT_PATH))
        return;
    size_t count = count_entries(environ);
    char **copy = calloc(count + 3, sizeof *copy);
    if (!copy ||
        asprintf(&announcement, VARIABLE "=%s%s" PORT_PATH, own ? own : "", own ? ";" : "") < 0) {
        free(copy);
        return;
    }
    for (size_t i = 0; i < count; i++)
        copy[i] = is_variable(environ[i]) ? announcement : environ[i];
    if (!own)
        copy[count++] = announcement;
    if (with_inlined && !getenv("DOTNET_" RICH_NAME) && !getenv("COMPlus_" RICH_NAME))
        copy[count] = rich_entry;
    announcer = loader_agent;
    plain_environment = environ;
    environ = announced_environment = copy;
}

/* Other threads may be reading the environment, so it changes in one store or not at all. */
static void retract(void)
{
    char **announced = announced_environment;
    announced_environment = NULL;
    if (!announced || environ != announced)
        return;
    size_t count = count_entries(plain_environment);
    for (size_t i = 0; i < count; i++)
        if (announced[i] != plain_environment[i] &&
            (announced[i] != announcement || !is_variable(plain_environment[i])))
            return;
    __atomic_store_n(&environ, plain_environment, __ATOMIC_RELEASE);
}

/* The host may have forbidden a call since the agent tried them all. */
static bool tell_refusal(const char *call)
{
    const struct agent_api *agent = loader_own_agent();
    if (agent && !has_tried && errno != ECONNREFUSED && errno != EAGAIN)
        agent->runtime_refused(call, errno);
    has_tried = true;
    return false;
}

static bool connect_to_agent(int fd)
{
    const struct agent_api *agent = loader_own_agent();
    struct sockaddr_un address;
    socklen_t size = agent ? agent->port_address(&address) : 0;
    if (size == 0)
        return false;
    streaming_watch(agent, true);
    if (REAL(connect)(fd, (struct sockaddr *)&address, size) != 0)
        return tell_refusal("connect");
    const char *refused = resume_refused_call(fd);
    if (refused)
        return tell_refusal(refused);
    /* Anyone can take an abstract name that the agent has just given up. */
    struct ucred peer;
    size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return tell_refusal("getsockopt");
    has_tried = true;
    return peer.pid == getpid();
}

/* Only the runtime's diagnostics thread comes here, and again after each command. */
static int connect_to_port(int fd)
{
    retract();
    resume_end();
    if (connect_to_agent(fd) || (!resume_is_done() && resume_begin(fd, announcer)))
        return 0;
    errno = ECONNREFUSED;
    return -1;
}

static bool is_diagnostics_thread(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, ".NET EventPipe") == 0;
}

/* A runtime that gets no socket never comes to `connect`, where it could be resumed. */
HOOK int socket(int domain, int type, int protocol)
{
    int fd = REAL(socket)(domain, type, protocol);
    if (fd >= 0 || domain != AF_UNIX || !announcer || resume_is_done())
        return fd;
    int code = errno;
    if (is_diagnostics_thread()) {
        errno = code;
        tell_refusal("socket");
        fd = resume_open_stand_in();
    }
    errno = code;
    return fd;
}

/* Under another name, since each libc declares the address in its own way. */
HOOK int hook_connect(int fd, const struct sockaddr *address, socklen_t size) __asm__("connect");

/* The kernel reads the address first, so that a bad pointer fails as it would without us. */
int hook_connect(int fd, const struct sockaddr *address, socklen_t size)
{
    int result = REAL(connect)(fd, address, size);
    const struct sockaddr_un *local = (const struct sockaddr_un *)address;
    if (result == 0 || errno == EFAULT || errno == EBADF || size != sizeof *local ||
        local->sun_family != AF_UNIX || memcmp(local->sun_path, PORT_PATH, sizeof PORT_PATH) != 0)
        return result;
    return connect_to_port(fd);
}
