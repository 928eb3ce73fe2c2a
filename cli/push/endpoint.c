#include "cli/push/endpoint.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/push/scrape.h"
#include "config/values.h"
#include "lib/base/clock.h"

#define CLIENT_TIME (10 * NS_PER_S)
/* Often enough to read a chunk before rotation takes it. */
#define CATCH_UP_MS 1000

static void put_own(struct metric_set *set, enum metric_type type, const char *family,
                    const char *help, uint64_t value)
{
    metric_set_find(set, (struct metric_name){type, family, help, NULL}, "")->value = (double)value;
}

static void put_tally(struct metric_set *set, const struct push_tally *tally)
{
    put_own(set, METRIC_COUNTER, "selftrace_push_sent_profiles_total",
            "Profiles that the server took.", tally->sent);
    put_own(set, METRIC_COUNTER, "selftrace_push_refused_profiles_total",
            "Profiles that the server refused for good.", tally->refused);
    put_own(set, METRIC_COUNTER, "selftrace_push_failures_total",
            "Attempts that failed and are repeated.", tally->failures);
    put_own(set, METRIC_COUNTER, "selftrace_push_lost_chunks_total",
            "Chunks that were deleted or damaged before all of them was sent.", tally->lost_chunks);
    put_own(set, METRIC_GAUGE, "selftrace_push_last_success_timestamp_seconds",
            "When the server last took a profile; 0 for never.", tally->last_sent_unix_s);
}

static void put_metrics(void *context, struct buf *out)
{
    struct endpoint *endpoint = context;
    struct metric_set own = {0};
    metric_sets sets = {0};
    put_own(&own, METRIC_GAUGE, "selftrace_processes",
            "Processes that are being traced into the folder.", endpoint->tails.all.count);
    if (endpoint->tally)
        put_tally(&own, endpoint->tally);
    out->failed |= !VEC_PUSH(&sets, &own) || !tails_list(&endpoint->tails, &sets);
    metric_sets_print(&sets, out);
    VEC_RELEASE(&sets);
    metric_set_release(&own);
}

static void drop(struct endpoint_client *client)
{
    if (client->socket >= 0)
        close(client->socket);
    buf_release(&client->bytes);
    *client = (struct endpoint_client){.socket = -1};
}

/* Where all places are taken, the oldest gives way, so that idle callers cannot shut others out. */
static void admit(struct endpoint *endpoint)
{
    int socket = accept4(endpoint->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0)
        return;
    struct endpoint_client *place = endpoint->clients;
    for (size_t i = 1; i < ENDPOINT_CLIENTS; i++)
        place = endpoint->clients[i].deadline < place->deadline ? &endpoint->clients[i] : place;
    drop(place);
    *place = (struct endpoint_client){socket, clock_now() + CLIENT_TIME, .is_answered = false};
}

/* False once there is no more to do for it. */
static bool serve(struct endpoint *endpoint, struct endpoint_client *client)
{
    struct buf *bytes = &client->bytes;
    if (client->is_answered) {
        ssize_t sent = send(client->socket, bytes->data + client->sent, bytes->size - client->sent,
                            MSG_NOSIGNAL);
        client->sent += (size_t)MAX(sent, 0);
        return sent < 0 ? errno == EAGAIN : client->sent < bytes->size;
    }
    char piece[SCRAPE_REQUEST_LIMIT];
    ssize_t size = recv(client->socket, piece, sizeof piece - bytes->size, 0);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    buf_put(bytes, piece, (size_t)size);
    struct buf reply = {0};
    if (!bytes->failed && scrape_answer(bytes->data, bytes->size, put_metrics, endpoint, &reply)) {
        buf_release(bytes);
        *bytes = reply;
        client->is_answered = true;
    }
    return !bytes->failed;
}

static void *run(void *context)
{
    enum {
        LISTENER = ENDPOINT_CLIENTS,
        STOP,
        POLLED
    };
    struct endpoint *endpoint = context;
    struct pollfd polled[POLLED] = {
        [LISTENER] = {endpoint->listener, POLLIN, 0}, [STOP] = {endpoint->stop, POLLIN, 0}};
    for (uint64_t due = 0; !polled[STOP].revents;) {
        if (clock_now() >= due) {
            tails_catch_up(&endpoint->tails);
            due = clock_now() + CATCH_UP_MS * NS_PER_MS;
        }
        for (size_t i = 0; i < ENDPOINT_CLIENTS; i++) {
            const struct endpoint_client *client = &endpoint->clients[i];
            polled[i] = (struct pollfd){client->socket, client->is_answered ? POLLOUT : POLLIN, 0};
        }
        poll(polled, POLLED, (int)((due - MIN(due, clock_now())) / NS_PER_MS) + 1);
        for (size_t i = 0; i < ENDPOINT_CLIENTS; i++) {
            struct endpoint_client *client = &endpoint->clients[i];
            if ((polled[i].revents && !serve(endpoint, client)) || clock_now() > client->deadline)
                drop(client);
        }
        if (polled[LISTENER].revents)
            admit(endpoint);
    }
    return NULL;
}

static int listen_on(const struct addrinfo *address)
{
    int listener = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address->ai_family == AF_INET6)
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
        listen(listener, ENDPOINT_CLIENTS) == 0)
        return listener;
    int code = errno;
    close(listener);
    errno = code;
    return -1;
}

static bool open_listener(struct endpoint *endpoint, const char *host, const char *port,
                          struct error *error)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    int code = getaddrinfo(host, port, &hints, &found);
    if (code != 0)
        return error_set(error, "cannot listen on %s: %s", host, gai_strerror(code));
    endpoint->listener = listen_on(found);
    bool ok = endpoint->listener >= 0 ||
              error_set_system(error, errno, "cannot listen on port %s of %s", port, host);
    freeaddrinfo(found);
    return ok;
}

static bool listen_at(struct endpoint *endpoint, const char *address, struct error *error)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    uint64_t number;
    if (!number_parse(span_of(port), &number, error) || number > UINT16_MAX)
        return error_set(error, "--prometheus is like 9464, :9464 or 10.0.0.1:9464");
    if (!colon)
        return open_listener(endpoint, "127.0.0.1", port, error);
    if (colon == address)
        return open_listener(endpoint, "::", port, error) ||
               (error->code != EADDRINUSE && open_listener(endpoint, "0.0.0.0", port, error));
    char host[NI_MAXHOST];
    bool in_brackets = address[0] == '[' && colon[-1] == ']';
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * in_brackets,
             address + in_brackets);
    return open_listener(endpoint, host, port, error);
}

static void say_address(int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_six = address.ss_family == AF_INET6;
    command_say("serving http://%s%s%s:%s/metrics", is_six ? "[" : "", host, is_six ? "]" : "",
                port);
}

bool endpoint_start(struct endpoint *endpoint, const char *address, const char *folder,
                    const struct push_tally *tally, struct error *error)
{
    *endpoint = (struct endpoint){.tally = tally, .tails.folder = folder};
    for (size_t i = 0; i < ENDPOINT_CLIENTS; i++)
        endpoint->clients[i].socket = -1;
    if (!listen_at(endpoint, address, error))
        return false;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    endpoint->stop = eventfd(0, EFD_CLOEXEC);
    int code = endpoint->stop < 0 ? errno : pthread_create(&endpoint->thread, NULL, run, endpoint);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code == 0) {
        say_address(endpoint->listener);
        return true;
    }
    if (endpoint->stop >= 0)
        close(endpoint->stop);
    close(endpoint->listener);
    return error_set_system(error, code, "cannot start the Prometheus endpoint");
}

void endpoint_stop(struct endpoint *endpoint)
{
    eventfd_write(endpoint->stop, 1);
    pthread_join(endpoint->thread, NULL);
    for (size_t i = 0; i < ENDPOINT_CLIENTS; i++)
        drop(&endpoint->clients[i]);
    tails_release(&endpoint->tails);
    close(endpoint->stop);
    close(endpoint->listener);
}
