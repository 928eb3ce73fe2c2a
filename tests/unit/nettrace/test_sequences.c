#include "lib/nettrace/sequences.h"

#include "lib/nettrace/limits.h"
#include "tests/unit/unit.h"

static uint64_t note(struct nettrace_sequences *sequences, uint64_t thread, uint32_t number)
{
    uint64_t lost = 0;
    assert_true(nettrace_sequences_note(sequences, thread, number, &lost));
    return lost;
}

static uint64_t checkpoint(struct nettrace_sequences *sequences, uint64_t thread, uint32_t number)
{
    const uint32_t pair[] = {(uint32_t)thread, (uint32_t)(thread >> 32), number};
    struct cursor pairs = cursor_over(pair, sizeof pair);
    uint64_t lost = 0;
    assert_true(nettrace_sequences_checkpoint(sequences, &pairs, 1, &lost));
    return lost;
}

TEST(each_gap_of_each_thread_counts_once)
{
    struct nettrace_sequences sequences = {0};
    assert_int_equal(note(&sequences, 10, 1), 0);
    assert_int_equal(note(&sequences, 20, 4), 3);
    assert_int_equal(note(&sequences, 10, 7), 5);
    assert_int_equal(checkpoint(&sequences, 10, 9), 2);
    assert_int_equal(checkpoint(&sequences, 10, 8), 0);
    assert_int_equal(note(&sequences, 10, 10), 0);
    assert_int_equal(checkpoint(&sequences, 30, 6), 6);
    nettrace_sequences_release(&sequences);
}

TEST(numbers_wrap_and_thread_ids_are_reused)
{
    struct nettrace_sequences sequences = {0};
    note(&sequences, 1, UINT32_MAX);
    assert_int_equal(note(&sequences, 1, 0), 0);
    assert_int_equal(note(&sequences, 1, 3), 2);
    note(&sequences, 2, 3000000000U);
    assert_int_equal(note(&sequences, 2, 1), 0);
    assert_int_equal(note(&sequences, 2, 2), 0);
    nettrace_sequences_release(&sequences);
}

TEST(memory_stays_flat_while_threads_come_and_go)
{
    struct nettrace_sequences sequences = {0};
    for (uint32_t i = 1; i <= 100000; i++) {
        assert_int_equal(note(&sequences, 100 + i, 1) + note(&sequences, 1, i), 0);
        if (i % 500 == 0)
            assert_int_equal(checkpoint(&sequences, 1, i), 0);
    }
    assert_in_range(map_memory(&sequences.threads), 1, 500000);
    nettrace_sequences_release(&sequences);
}

TEST(threads_forgotten_at_the_limit_show_no_false_loss)
{
    struct nettrace_sequences sequences = {0};
    for (uint32_t i = 1; i <= NETTRACE_MAX_THREADS + 10; i++)
        assert_int_equal(note(&sequences, 100 + i, 1) + note(&sequences, 1, i), 0);
    assert_in_range(sequences.threads.count, 1, 20);
    nettrace_sequences_release(&sequences);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gap_of_each_thread_counts_once),
        cmocka_unit_test(numbers_wrap_and_thread_ids_are_reused),
        cmocka_unit_test(memory_stays_flat_while_threads_come_and_go),
        cmocka_unit_test(threads_forgotten_at_the_limit_show_no_false_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
