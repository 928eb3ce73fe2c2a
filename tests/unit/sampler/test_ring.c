#include "tests/unit/unit.h"

#define RING_SIZE ((size_t)256 * 1024)

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "agent/sampler/ring.h"

enum {
    MAX_DEPTH = 16384,
    THREADED_RECORDS = 100000
};

static bool put(struct ring *ring, uint64_t number, uint32_t depth, uint32_t room)
{
    struct ring_record *record = ring_reserve(ring, room);
    if (!record)
        return false;
    record->time = number;
    record->walk.frame_count = depth;
    for (uint32_t i = 0; i < depth; i++)
        record->frames[i] = number + i;
    ring_commit(ring, record, 0);
    return true;
}

static bool take(struct ring *ring, uint64_t number)
{
    const struct ring_record *record = ring_peek(ring);
    if (!record)
        return false;
    assert_int_equal(record->time, number);
    for (uint32_t i = 0; i < record->walk.frame_count; i++)
        if (record->frames[i] != number + i)
            fail_msg("frame %u of record %lu was overwritten", i, (unsigned long)number);
    ring_consume(ring, record);
    return true;
}

TEST(records_come_out_whole_and_in_order_and_only_a_full_ring_refuses)
{
    struct ring ring = {.bytes = malloc(RING_SIZE), .size = RING_SIZE};
    uint64_t seed = 2;
    uint64_t written = 0;
    uint64_t read = 0;
    uint64_t refused = 0;
    for (int step = 0; step < 50000; step++) {
        uint32_t room = 1 + (uint32_t)random_below(&seed, step % 7 ? 600 : MAX_DEPTH);
        if (random_below(&seed, 100) < (step / 5000 % 2 ? 70U : 40U)) {
            bool fitted = put(&ring, written, (uint32_t)random_below(&seed, room + 1), room);
            assert_true(fitted || written > read);
            written += fitted;
            refused += !fitted;
        } else {
            assert_int_equal(take(&ring, read), read < written);
            read += read < written;
        }
    }
    assert_true(refused > 0);
    free(ring.bytes);
}

TEST(a_ring_that_is_drained_in_time_stays_on_its_first_page)
{
    struct ring ring = {.bytes = malloc(RING_SIZE), .size = RING_SIZE};
    for (uint64_t number = 0; number < 1000; number++) {
        assert_true(put(&ring, number, 30, 1024));
        assert_ptr_equal(ring_peek(&ring), ring.bytes);
        assert_true(take(&ring, number));
    }
    free(ring.bytes);
}

static void *write_records(void *ring)
{
    uint64_t seed = 3;
    for (uint64_t number = 0; number < THREADED_RECORDS;) {
        if (put(ring, number, (uint32_t)random_below(&seed, 200), 1024))
            number++;
        else
            sched_yield();
    }
    return NULL;
}

TEST(a_reader_keeps_up_with_a_writer_on_another_thread)
{
    struct ring ring = {.bytes = malloc(RING_SIZE), .size = RING_SIZE};
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_records, &ring), 0);
    for (uint64_t number = 0; number < THREADED_RECORDS;)
        number += take(&ring, number);
    pthread_join(writer, NULL);
    assert_null(ring_peek(&ring));
    free(ring.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_out_whole_and_in_order_and_only_a_full_ring_refuses),
        cmocka_unit_test(a_ring_that_is_drained_in_time_stays_on_its_first_page),
        cmocka_unit_test(a_reader_keeps_up_with_a_writer_on_another_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
