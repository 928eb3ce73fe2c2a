#include "agent/runtime/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/runtime/tap_device.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

enum {
    READ_SIZE = 128 * 1024,
    WAKE_SIZE = 256 * 1024
};
/* The runtime cannot exit while it waits to write, so a stuck collector ends the stream. */
#define LONGEST_STALL_NS (5 * NS_PER_S)

struct stream *stream_new(const struct stream_options *options, struct error *error)
{
    struct stream *stream = malloc(sizeof *stream);
    if (!stream) {
        error_set(error, "out of memory");
        return NULL;
    }
    *stream = (struct stream){.queue_limit = options->queue_limit,
                              .is_timed = options->is_timed,
                              .open_device = options->open_device,
                              .reader = nettrace_reader_new(options->callbacks, options->context),
                              .fd = -1,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    const struct ipc_tracing *tracing = &options->tracing;
    struct ipc_tracing older = *tracing;
    older.without_stacks = older.to_tracepoints = false;
    older.rundown_keywords = 0;
    older.left_out = NULL;
    if ((stream->reader || error_set(error, "out of memory")) &&
        ipc_write_start_tracing(&stream->request, tracing, error) &&
        (!(tracing->without_stacks || tracing->left_out || options->may_stream_instead) ||
         ipc_write_start_tracing(&stream->older_request, &older, error)))
        return stream;
    stream_free(stream);
    return NULL;
}

struct stream *stream_new_command(const struct buf *message, struct error *error)
{
    struct stream *stream = malloc(sizeof *stream);
    if (stream) {
        *stream = (struct stream){.is_command = true,
                                  .queue_limit = UINT16_MAX + 1,
                                  .fd = -1,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
        buf_put(&stream->request, message->data, message->size);
        if (!message->failed && !stream->request.failed)
            return stream;
        stream_free(stream);
    }
    error_set(error, "out of memory");
    return NULL;
}

void stream_free(void *object)
{
    struct stream *stream = object;
    if (stream->reader)
        nettrace_reader_free(stream->reader);
    buf_release(&stream->request);
    buf_release(&stream->older_request);
    buf_release(&stream->taken);
    buf_release(&stream->queue);
    free(stream);
}

bool stream_parse(struct stream *stream, bool *was_full, struct error *error)
{
    if (stream->state < STREAM_OPEN)
        return true;
    buf_clear(&stream->taken);
    pthread_mutex_lock(&stream->lock);
    struct buf arrived = stream->queue;
    stream->queue = stream->taken;
    pthread_mutex_unlock(&stream->lock);
    stream->taken = arrived;
    *was_full = arrived.size >= stream->queue_limit;
    return arrived.size == 0 ||
           nettrace_reader_feed(stream->reader, arrived.data, arrived.size, error);
}

void stream_close(struct stream *stream)
{
    stream->fd = file_close(stream->fd);
    if (stream->state < STREAM_OPEN && !stream->is_command)
        buf_clear(&stream->queue);
    stream->state = STREAM_CLOSED;
}

/* False where there is none. `stream->obstacle` says what stood in the way of tracepoints. */
static bool take_older_request(struct stream *stream)
{
    if (stream->older_request.size == 0)
        return false;
    buf_release(&stream->request);
    stream->request = stream->older_request;
    stream->older_request = (struct buf){0};
    stream->is_older = true;
    stream->streams_instead = stream->open_device != NULL;
    stream->open_device = NULL;
    return true;
}

/* It fails where the runtime has refused the request already, and its reply then says why. */
static void send_descriptor(int connection, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(char[1]){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    /* A runtime that waits for the descriptor must see the end instead. */
    if (sendmsg(connection, &message, MSG_NOSIGNAL) < 0)
        shutdown(connection, SHUT_WR);
}

void stream_start(struct stream *stream, int fd)
{
    stream->fd = fd;
    stream->state = STREAM_STARTING;
    int device = stream->open_device && tap_device_install(&stream->obstacle)
                     ? stream->open_device(&stream->obstacle)
                     : -1;
    const struct buf *request = &stream->request;
    if (stream->open_device && device < 0 && !take_older_request(stream)) {
        stream->failure = stream->obstacle;
        stream_close(stream);
    } else if (send(fd, request->data, request->size, MSG_NOSIGNAL) != (ssize_t)request->size) {
        error_set_system(&stream->failure, errno, "cannot ask the runtime");
        stream_close(stream);
    } else if (device >= 0) {
        send_descriptor(fd, device);
    }
    file_close(device);
}

bool stream_has_room(struct stream *stream, uint64_t now)
{
    pthread_mutex_lock(&stream->lock);
    bool room = stream->queue.size < stream->queue_limit;
    pthread_mutex_unlock(&stream->lock);
    if (room) {
        stream->full_since = 0;
    } else if (stream->full_since == 0) {
        stream->full_since = now;
    } else if (now - stream->full_since > LONGEST_STALL_NS) {
        error_set(&stream->failure, "the agent's collector thread has stalled");
        stream_close(stream);
    }
    return room;
}

static void take_refusal(struct stream *stream, uint32_t code)
{
    struct error refusal;
    if (code == IPC_UNKNOWN_COMMAND && stream->open_device)
        error_set(&refusal, "this needs .NET 10 or later");
    else
        error_set(&refusal, "the runtime refused the session with error 0x%08x", code);
    if (stream->open_device)
        stream->obstacle = refusal;
    if ((code == IPC_UNKNOWN_COMMAND || stream->open_device) && take_older_request(stream)) {
        stream->fd = file_close(stream->fd);
        buf_clear(&stream->queue);
        stream->state = STREAM_WANTED;
    } else {
        stream->failure = refusal;
        stream_close(stream);
    }
}

/* The collector leaves the queue alone until the stream is open. */
static void take_reply(struct stream *stream)
{
    struct ipc_reply reply;
    if (stream->is_command) {
        if (ipc_read_reply(stream->queue.data, stream->queue.size, &reply) != IPC_INCOMPLETE)
            stream_close(stream);
        return;
    }
    enum ipc_answer answer = ipc_read_tracing_reply(stream->queue.data, stream->queue.size, &reply);
    if (answer == IPC_ACCEPTED) {
        buf_consume(&stream->queue, reply.size);
        stream->session_id = reply.session_id;
        stream->state = STREAM_OPEN;
    } else if (answer != IPC_INCOMPLETE) {
        take_refusal(stream, reply.code);
    }
}

bool stream_receive(struct stream *stream)
{
    struct buf *queue = &stream->queue;
    pthread_mutex_lock(&stream->lock);
    size_t before = queue->size;
    errno = ENOMEM;
    ssize_t got = buf_reserve(queue, READ_SIZE)
                      ? recv(stream->fd, queue->data + before, READ_SIZE, MSG_DONTWAIT)
                      : -1;
    int code = errno;
    if (got > 0)
        queue->size += (size_t)got;
    size_t wake_size = MIN(WAKE_SIZE, stream->queue_limit);
    bool wake = before < wake_size && queue->size >= wake_size;
    pthread_mutex_unlock(&stream->lock);

    if (got < 0 && (code == EAGAIN || code == EINTR))
        return false;
    if (got < 0 && code != ECONNRESET)
        error_set_system(&stream->failure, code, "cannot read from the runtime");
    if (got <= 0) {
        stream_close(stream);
    } else if (stream->state == STREAM_STARTING) {
        take_reply(stream);
        wake |= stream->is_timed;
    }
    return wake || stream->state == STREAM_CLOSED;
}
