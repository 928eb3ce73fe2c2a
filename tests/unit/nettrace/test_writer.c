#include "lib/nettrace/definition.h"
#include "lib/nettrace/reader.h"
#include "lib/nettrace/writer.h"
#include "tests/unit/unit.h"

#define TYPE_COUNT 200

static const struct nettrace_header header = {
    .start_unix_ms = 1709251199123, /* the last second of a leap day */
    .start_ticks = 1000,
    .ticks_per_second = 1000000000,
    .process_id = 42,
    .processor_count = 3,
    .sampling_period_ns = 7,
};

/* Two with one seed make the same events: one for the writer, and one to check the reader. */
struct source {
    uint64_t seed;
    uint32_t event_id;
    struct nettrace_event event;
    uint64_t frames[40];
    uint8_t payload[300];
};

struct trip {
    struct nettrace_writer *writer;
    struct nettrace_reader *reader;
    struct source expected;
    struct nettrace_header header;
    uint64_t events;
    uint64_t lost;
    uint64_t sequence_points;
    uint64_t size;
};

/* Each field keeps its value half of the time, which is when a row leaves it out. */
static void next_event(struct source *source)
{
    uint64_t *seed = &source->seed;
    struct nettrace_event *event = &source->event;
    uint64_t changes = random_below(seed, 1 << 8);
    if (changes & 1)
        source->event_id = (uint32_t)random_below(seed, TYPE_COUNT);
    if (changes & 2)
        event->thread_id = random_below(seed, UINT64_MAX) >> random_below(seed, 64);
    if (changes & 4)
        event->processor = (uint32_t)random_below(seed, 3) - 1;
    if (changes & 8)
        event->activity_id[15] ^= 1;
    if (changes & 16)
        event->related_activity_id[0] ^= 1;
    if (changes & 32)
        event->payload_size = (uint32_t)random_below(seed, sizeof source->payload);
    if (changes & 64)
        event->frame_count = (uint32_t)random_below(seed, COUNT_OF(source->frames));
    if (changes & 128)
        source->frames[random_below(seed, 4)] = random_below(seed, UINT64_MAX);
    source->payload[random_below(seed, sizeof source->payload)] = (uint8_t)changes;
    event->timestamp = MAX(event->timestamp, 2000) + random_below(seed, 1000) - 10;
    event->frames = source->frames;
    event->payload = source->payload;
}

static bool on_header(void *context, const struct nettrace_header *read, struct error *error)
{
    (void)error;
    ((struct trip *)context)->header = *read;
    return true;
}

static bool on_event(void *context, const struct nettrace_event *read, struct error *error)
{
    (void)error;
    struct trip *trip = context;
    const struct nettrace_event *written = &trip->expected.event;
    next_event(&trip->expected);
    assert_string_equal(read->type->provider, "Prövider");
    assert_int_equal(read->type->event_id, trip->expected.event_id);
    assert_int_equal(read->type->keywords, UINT64_C(1) << 40);
    assert_int_equal(read->type->version, 2);
    assert_int_equal(read->type->level, 4);
    assert_int_equal(read->type->field_count, 2);
    assert_int_equal(read->timestamp, written->timestamp);
    assert_int_equal(read->thread_id, written->thread_id);
    assert_int_equal(read->processor, written->processor);
    assert_memory_equal(read->activity_id, written->activity_id, 16);
    assert_memory_equal(read->related_activity_id, written->related_activity_id, 16);
    assert_int_equal(read->frame_count, written->frame_count);
    assert_memory_equal(read->frames, written->frames, read->frame_count * sizeof(uint64_t));
    assert_int_equal(read->payload_size, written->payload_size);
    assert_memory_equal(read->payload, written->payload, read->payload_size);
    trip->events++;
    return true;
}

static void on_lost(void *context, uint64_t count)
{
    ((struct trip *)context)->lost += count;
}

static void on_sequence_point(void *context, uint64_t timestamp)
{
    (void)timestamp;
    ((struct trip *)context)->sequence_points++;
}

static void trip_init(struct trip *trip, uint64_t seed)
{
    static const struct nettrace_callbacks callbacks = {on_header, on_event, on_lost,
                                                        on_sequence_point};
    *trip = (struct trip){.writer = nettrace_writer_new(&header),
                          .reader = nettrace_reader_new(&callbacks, trip),
                          .expected.seed = seed};
}

static void trip_drain(struct trip *trip)
{
    struct error error;
    struct buf *output = nettrace_writer_output(trip->writer);
    assert_false(output->failed);
    if (!nettrace_reader_feed(trip->reader, output->data, output->size, &error))
        fail_msg("%s", error.message);
    trip->size += output->size;
    buf_clear(output);
}

static void trip_finish(struct trip *trip)
{
    nettrace_writer_finish(trip->writer);
    trip_drain(trip);
    assert_true(nettrace_reader_ended(trip->reader));
    nettrace_writer_free(trip->writer);
    nettrace_reader_free(trip->reader);
}

static void write_next(struct trip *trip, struct source *source)
{
    static const struct definition_field fields[] = {
        {DEFINITION_U32, "Count"}, {DEFINITION_STRING, "Text"}, {0}};
    struct buf definition = {0};
    next_event(source);
    definition_write(&(struct definition){"Prövider", "Name", source->event_id, .version = 2,
                                          .level = 4, .keywords = UINT64_C(1) << 40,
                                          .fields = fields},
                     &definition);
    uint32_t type = nettrace_writer_type(trip->writer, definition.data, definition.size);
    nettrace_writer_event(trip->writer, type, &source->event);
    buf_release(&definition);
}

TEST(the_header_comes_back)
{
    struct trip trip;
    trip_init(&trip, 1);
    trip_finish(&trip);
    struct nettrace_header expected = header;
    expected.format_version = 4;
    expected.pointer_size = 8;
    assert_int_equal(trip.header.format_version, expected.format_version);
    assert_memory_equal(&trip.header.start_unix_ms, &expected.start_unix_ms,
                        sizeof expected - offsetof(struct nettrace_header, start_unix_ms));
}

TEST(every_event_comes_back_however_the_output_is_flushed_and_drained)
{
    for (uint64_t round = 1, seed = 9; round <= 3; round++) {
        struct trip trip;
        struct source source = {.seed = round};
        uint64_t lost = 0;
        trip_init(&trip, round);
        for (uint64_t i = 1; i <= 30000; i++) {
            write_next(&trip, &source);
            uint64_t choice = random_below(&seed, 30 * round * round * round * round);
            if (choice == 0) {
                nettrace_writer_flush(trip.writer);
                trip_drain(&trip);
                assert_int_equal(trip.events, i);
                assert_int_equal(trip.lost, lost);
            } else if (choice == 1) {
                trip_drain(&trip);
            } else if (choice == 2) {
                nettrace_writer_lost(trip.writer, i);
                lost += i;
            }
        }
        trip_finish(&trip);
        assert_int_equal(trip.events, 30000);
        assert_int_equal(trip.lost, lost);
        assert_true(trip.sequence_points > 0);
    }
}

TEST(loss_before_the_first_event_and_beyond_32_bits_is_counted)
{
    struct trip trip;
    struct source source = {.seed = 1};
    trip_init(&trip, 1);
    nettrace_writer_lost(trip.writer, 5);
    write_next(&trip, &source);
    nettrace_writer_lost(trip.writer, UINT64_C(5) << 30);
    trip_finish(&trip);
    assert_int_equal(trip.lost, 5 + (UINT64_C(5) << 30));
}

TEST(a_repeated_event_takes_two_bytes)
{
    struct nettrace_writer *writer = nettrace_writer_new(&header);
    struct nettrace_event event = {
        .thread_id = 1234, .frames = (const uint64_t[]){1, 2, 3}, .frame_count = 3};
    nettrace_writer_event(writer, 1, &event);
    size_t size = nettrace_writer_size(writer);
    for (event.timestamp = 1; event.timestamp <= 1000; event.timestamp++)
        nettrace_writer_event(writer, 1, &event);
    assert_int_equal(nettrace_writer_size(writer) - size, 2000);
    nettrace_writer_free(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_header_comes_back),
        cmocka_unit_test(every_event_comes_back_however_the_output_is_flushed_and_drained),
        cmocka_unit_test(loss_before_the_first_event_and_beyond_32_bits_is_counted),
        cmocka_unit_test(a_repeated_event_takes_two_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
