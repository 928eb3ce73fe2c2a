#include "lib/nettrace/reader.h"

#include <stdlib.h>

#include "lib/base/cursor.h"
#include "lib/nettrace/definition.h"
#include "lib/nettrace/writer.h"
#include "tests/unit/unit.h"

/* Everything about a stream's events, in a form that can be compared as bytes. */
struct transcript {
    struct buf events;
    uint64_t count;
    uint64_t lost;
    bool ended;
    bool failed;
    struct error error;
};

static void transcribe(struct transcript *transcript, uint32_t event_id,
                       const struct nettrace_event *event)
{
    struct buf *out = &transcript->events;
    const uint64_t numbers[] = {event_id,         event->timestamp,   event->thread_id,
                                event->processor, event->frame_count, event->payload_size};
    buf_put(out, numbers, sizeof numbers);
    buf_put(out, event->activity_id, sizeof event->activity_id);
    buf_put(out, event->related_activity_id, sizeof event->related_activity_id);
    buf_put(out, event->frames, event->frame_count * sizeof *event->frames);
    buf_put(out, event->payload, event->payload_size);
    transcript->count++;
}

static bool on_event(void *transcript, const struct nettrace_event *event, struct error *error)
{
    (void)error;
    transcribe(transcript, event->type->event_id, event);
    return true;
}

static void on_lost(void *context, uint64_t count)
{
    ((struct transcript *)context)->lost += count;
}

/* Each piece is a copy of its exact size, so that the sanitizer sees a read beyond it. */
static struct transcript read_in_pieces(const void *bytes, size_t size, uint64_t *seed,
                                        size_t largest_piece)
{
    struct transcript read = {0};
    struct nettrace_callbacks callbacks = {.event = on_event, .lost = on_lost};
    struct nettrace_reader *reader = nettrace_reader_new(&callbacks, &read);
    for (struct cursor rest = cursor_over(bytes, size); rest.left > 0 && !read.failed;) {
        size_t count = 1 + random_below(seed, largest_piece);
        count = MIN(count, rest.left);
        uint8_t *piece = malloc(count);
        cursor_copy(&rest, piece, count);
        read.failed = !nettrace_reader_feed(reader, piece, count, &read.error);
        free(piece);
    }
    read.ended = nettrace_reader_ended(reader);
    nettrace_reader_free(reader);
    return read;
}

static void write_random_event(struct nettrace_writer *writer, struct nettrace_event *event,
                               uint64_t *seed, struct transcript *written)
{
    uint64_t frames[200];
    uint8_t payload[40];
    event->timestamp += random_below(seed, UINT64_C(1) << random_below(seed, 40));
    if (random_below(seed, 3) == 0)
        event->thread_id = random_below(seed, UINT64_MAX) >> random_below(seed, 64);
    event->processor = (uint32_t)random_below(seed, 2);
    event->activity_id[3] = (uint8_t)(random_below(seed, 9) / 8);
    event->related_activity_id[15] = (uint8_t)(random_below(seed, 9) / 8);
    event->frame_count = (uint32_t)random_below(seed, written->count > 100 ? COUNT_OF(frames) : 4);
    for (uint32_t i = 0; i < event->frame_count; i++)
        frames[i] = UINT64_MAX - random_below(seed, 3);
    event->payload_size = (uint32_t)random_below(seed, sizeof payload);
    for (uint32_t i = 0; i < event->payload_size; i++)
        payload[i] = (uint8_t)random_below(seed, 256);

    struct nettrace_event whole = *event;
    whole.frames = frames;
    whole.payload = payload;
    struct definition type = {.provider = "Test", .event_id = (uint32_t)random_below(seed, 6)};
    struct buf definition = {0};
    definition_write(&type, &definition);
    nettrace_writer_event(writer, nettrace_writer_type(writer, definition.data, definition.size),
                          &whole);
    transcribe(written, type.event_id, &whole);
    buf_release(&definition);
}

static struct buf write_random(uint64_t *seed, size_t count, struct transcript *written)
{
    struct nettrace_writer *writer =
        nettrace_writer_new(&(struct nettrace_header){.ticks_per_second = 1000, .process_id = 7});
    struct nettrace_event event = {0};
    for (size_t i = 0; i < count; i++) {
        write_random_event(writer, &event, seed, written);
        if (random_below(seed, 20) == 0) {
            uint64_t lost = random_below(seed, 1000);
            nettrace_writer_lost(writer, lost);
            written->lost += lost;
        }
        if (random_below(seed, 1 + count / 5) == 0)
            nettrace_writer_flush(writer);
    }
    nettrace_writer_finish(writer);
    struct buf stream = {0};
    buf_put(&stream, nettrace_writer_output(writer)->data, nettrace_writer_output(writer)->size);
    nettrace_writer_free(writer);
    return stream;
}

static void assert_starts_with(const struct transcript *whole, const struct transcript *start)
{
    assert_in_range(start->events.size, 0, whole->events.size);
    if (start->events.size > 0)
        assert_int_equal(memcmp(whole->events.data, start->events.data, start->events.size), 0);
}

TEST(reads_what_the_writer_wrote_in_pieces_of_any_size)
{
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        struct transcript written = {0};
        struct buf stream = write_random(&seed, round % 8 == 7 ? 4000 : round * 3, &written);
        const size_t pieces[] = {1, 7, 300, 200000, SIZE_MAX / 2};
        for (size_t i = stream.size > 100000; i < COUNT_OF(pieces); i++) {
            struct transcript read = read_in_pieces(stream.data, stream.size, &seed, pieces[i]);
            assert_true(read.ended && !read.failed);
            assert_int_equal(read.count, written.count);
            assert_int_equal(read.lost, written.lost);
            assert_starts_with(&written, &read);
            buf_release(&read.events);
        }
        buf_release(&stream);
        buf_release(&written.events);
    }
}

TEST(a_stream_cut_at_any_byte_gives_its_first_events_and_does_not_end)
{
    uint64_t seed = 1;
    struct transcript written = {0};
    struct buf stream = write_random(&seed, 30, &written);
    uint64_t count = 0;
    for (size_t size = 0; size < stream.size; size++) {
        struct transcript read = read_in_pieces(stream.data, size, &seed, 500);
        assert_false(read.ended || read.failed);
        assert_starts_with(&written, &read);
        assert_true(read.count >= count);
        count = read.count;
        buf_release(&read.events);
    }
    assert_int_equal(count, 30);
    buf_release(&stream);
    buf_release(&written.events);
}

TEST(a_damaged_stream_reads_the_same_however_it_arrives)
{
    uint64_t seed = 2;
    struct transcript written = {0};
    struct buf stream = write_random(&seed, 30, &written);
    size_t failures = 0;
    for (size_t at = 0; at < stream.size; at++) {
        uint8_t flip = (uint8_t)(1 + random_below(&seed, 255));
        stream.data[at] ^= flip;
        struct transcript whole = read_in_pieces(stream.data, stream.size, &seed, SIZE_MAX / 2);
        struct transcript pieces = read_in_pieces(stream.data, stream.size, &seed, 40);
        stream.data[at] ^= flip;
        assert_int_equal(whole.count, pieces.count);
        assert_starts_with(&whole, &pieces);
        assert_string_equal(whole.error.message, pieces.error.message);
        assert_true(!whole.failed || strncmp(whole.error.message, "at byte ", 8) == 0);
        failures += whole.failed;
        buf_release(&whole.events);
        buf_release(&pieces.events);
    }
    assert_true(failures > 100);
    buf_release(&stream);
    buf_release(&written.events);
}

static bool refuse(void *calls, const struct nettrace_event *event, struct error *error)
{
    (void)event;
    ++*(int *)calls;
    return error_set(error, "enough");
}

TEST(a_callback_stops_the_reader_for_good)
{
    uint64_t seed = 3;
    struct transcript written = {0};
    struct buf stream = write_random(&seed, 10, &written);
    int calls = 0;
    struct nettrace_reader *reader =
        nettrace_reader_new(&(struct nettrace_callbacks){.event = refuse}, &calls);
    for (int i = 0; i < 2; i++) {
        struct error error = {0};
        assert_false(nettrace_reader_feed(reader, stream.data, stream.size, &error));
        assert_non_null(strstr(error.message, ": enough"));
        assert_int_equal(calls, 1);
    }
    nettrace_reader_free(reader);
    buf_release(&stream);
    buf_release(&written.events);
}

TEST(a_later_version_is_refused_by_name)
{
    const uint8_t stream[40] = "Nettrace\0\0\0\0\7";
    uint64_t seed = 4;
    struct transcript read = read_in_pieces(stream, sizeof stream, &seed, 3);
    assert_true(read.failed);
    assert_non_null(strstr(read.error.message, "nettrace version 7"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_the_writer_wrote_in_pieces_of_any_size),
        cmocka_unit_test(a_stream_cut_at_any_byte_gives_its_first_events_and_does_not_end),
        cmocka_unit_test(a_damaged_stream_reads_the_same_however_it_arrives),
        cmocka_unit_test(a_callback_stops_the_reader_for_good),
        cmocka_unit_test(a_later_version_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
