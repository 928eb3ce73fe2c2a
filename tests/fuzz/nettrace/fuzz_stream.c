/* A stream must read the same whether it arrives whole or in small pieces. */
#include <stdlib.h>

#include "lib/base/cursor.h"
#include "lib/nettrace/reader.h"
#include "tests/fuzz/fuzz.h"

static void mix(uint64_t *digest, uint64_t value)
{
    *digest = *digest * 1000003 + value;
}

static bool on_event(void *digest, const struct nettrace_event *event, struct error *error)
{
    (void)error;
    mix(digest, event->timestamp + event->thread_id + event->stack_serial + event->type->index);
    if (event->frame_count > 0)
        mix(digest, event->frames[0] + event->frames[event->frame_count - 1]);
    if (event->payload_size > 0)
        mix(digest, event->payload[event->payload_size - 1]);
    return true;
}

static void on_number(void *digest, uint64_t number)
{
    mix(digest, number);
}

static uint64_t digest_of(struct cursor stream, size_t piece)
{
    uint64_t digest = 0;
    struct nettrace_reader *reader = nettrace_reader_new(
        &(struct nettrace_callbacks){NULL, on_event, on_number, on_number}, &digest);
    struct error error;
    bool ok = true;
    while (ok && stream.left > 0) {
        size_t size = MIN(piece, stream.left);
        ok = nettrace_reader_feed(reader, cursor_take(&stream, size), size, &error);
    }
    mix(&digest, nettrace_reader_offset(reader) * 2 + ok);
    nettrace_reader_free(reader);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor stream = cursor_over(data, size);
    if (digest_of(stream, size) != digest_of(stream, 1 + size % 61))
        abort();
    return 0;
}
