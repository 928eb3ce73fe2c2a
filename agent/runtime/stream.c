#include "agent/runtime/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/clock.h"

enum {
    READ_SIZE = 128 * 1024,
    WAKE_SIZE = 256 * 1024
};
/* The runtime cannot exit while it waits to write, so a stuck collector ends the stream. */
#define LONGEST_STALL_NS (5 * NS_PER_S)

struct stream *stream_new(const struct ipc_tracing *tracing, size_t queue_limit,
                          const struct nettrace_callbacks *callbacks, void *context,
                          struct error *error)
{
    struct stream *stream = malloc(sizeof *stream);
    if (!stream) {
        error_set(error, "out of memory");
        return NULL;
    }
    *stream = (struct stream){.queue_limit = queue_limit,
                              .reader = nettrace_reader_new(callbacks, context),
                              .fd = -1,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    struct ipc_tracing older = *tracing;
    older.without_stacks = false;
    if ((stream->reader || error_set(error, "out of memory")) &&
        ipc_write_start_tracing(&stream->request, tracing, error) &&
        (!tracing->without_stacks ||
         ipc_write_start_tracing(&stream->older_request, &older, error)))
        return stream;
    stream_free(stream);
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
    if (stream->fd >= 0)
        close(stream->fd);
    stream->fd = -1;
    if (stream->state < STREAM_OPEN)
        buf_clear(&stream->queue);
    stream->state = STREAM_CLOSED;
}

void stream_start(struct stream *stream, int fd)
{
    stream->fd = fd;
    stream->state = STREAM_STARTING;
    const struct buf *request = &stream->request;
    if (send(fd, request->data, request->size, MSG_NOSIGNAL) != (ssize_t)request->size) {
        error_set_system(&stream->failure, errno, "cannot ask the runtime");
        stream_close(stream);
    }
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

static void try_older_request(struct stream *stream)
{
    close(stream->fd);
    stream->fd = -1;
    buf_clear(&stream->queue);
    buf_release(&stream->request);
    stream->request = stream->older_request;
    stream->older_request = (struct buf){0};
    stream->state = STREAM_WANTED;
}

/* The collector leaves the queue alone until the stream is open. */
static void take_reply(struct stream *stream)
{
    struct ipc_reply reply;
    enum ipc_answer answer = ipc_read_tracing_reply(stream->queue.data, stream->queue.size, &reply);
    if (answer == IPC_ACCEPTED) {
        buf_consume(&stream->queue, reply.size);
        stream->session_id = reply.session_id;
        stream->state = STREAM_OPEN;
    } else if (reply.code == IPC_UNKNOWN_COMMAND && stream->older_request.size > 0) {
        try_older_request(stream);
    } else if (answer != IPC_INCOMPLETE) {
        error_set(&stream->failure, "the runtime refused the session with error 0x%08x",
                  reply.code);
        stream_close(stream);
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
    if (got <= 0)
        stream_close(stream);
    else if (stream->state == STREAM_STARTING)
        take_reply(stream);
    return wake || stream->state == STREAM_CLOSED;
}
