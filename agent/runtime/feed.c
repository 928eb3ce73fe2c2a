#include "agent/runtime/feed.h"

#include "agent/runtime/port.h"

bool feed_start(struct feed *feed, const struct stream_options *options, struct error *error)
{
    feed->stream = stream_new(options, error);
    feed->failed = !feed->stream;
    if (feed->stream)
        port_add(feed->stream);
    return !feed->failed;
}

bool feed_pump(struct feed *feed, struct error *error)
{
    struct stream *stream = feed->stream;
    if (!stream)
        return true;
    bool closed = stream->state == STREAM_CLOSED;
    bool was_full = false;
    bool ok = stream_parse(stream, &was_full, error);
    if (was_full)
        port_wake();
    if (ok && closed && stream->failure.message[0]) {
        *error = stream->failure;
        ok = false;
    }
    feed->failed |= !ok;
    if (closed || !ok || nettrace_reader_ended(stream->reader))
        feed_abandon(feed);
    return ok;
}

void feed_stop(struct feed *feed)
{
    if (!feed->stream)
        return;
    if (!port_has_met_runtime()) {
        feed_abandon(feed);
        return;
    }
    feed->stream->stop_wanted = true;
    port_wake();
}

void feed_abandon(struct feed *feed)
{
    if (feed->stream)
        port_abandon(feed->stream);
    feed->stream = NULL;
}
