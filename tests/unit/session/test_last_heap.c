#include <string.h>

#include "agent/session/last_heap.h"
#include "tests/unit/unit.h"

TEST(a_kept_block_of_mallocs_serves_a_size_that_fits_and_no_other)
{
    static max_align_t block[1000];
    assert_int_equal(last_heap_size_of(block), 0);
    last_heap_keep(block, sizeof block);
    assert_ptr_not_equal(last_heap_take(sizeof block + 1), block);
    assert_ptr_equal(last_heap_take(sizeof block), block);
    assert_ptr_not_equal(last_heap_take(sizeof block), block);
    assert_null(last_heap_take(SIZE_MAX));
}

TEST(an_aligned_block_knows_its_size_and_ends_before_the_next)
{
    for (size_t size = 1; size < 200; size++) {
        uint8_t *block = last_heap_take_aligned(64, size);
        uint8_t *next = last_heap_take_aligned(64, size);
        memset(block, 0xff, size);
        assert_int_equal((uintptr_t)block % 64, 0);
        assert_int_equal(last_heap_size_of(block), size);
        assert_int_equal(last_heap_size_of(next), size);
    }
}

/* Twice the heap's address space passes through. */
TEST(blocks_are_used_again_and_never_overlap)
{
    struct {
        uint8_t *bytes;
        size_t size;
    } held[64] = {0};
    uint64_t seed = 1;
    for (size_t total = 0; total < (size_t)2 << 30;) {
        uint8_t i = (uint8_t)random_below(&seed, 64);
        if (held[i].size > 0) {
            assert_int_equal(held[i].bytes[0], i);
            assert_int_equal(memcmp(held[i].bytes, held[i].bytes + 1, held[i].size - 1), 0);
        }
        last_heap_keep(held[i].bytes, last_heap_size_of(held[i].bytes));
        held[i].size = random_below(&seed, (uint64_t)1 << random_below(&seed, 20));
        held[i].bytes = last_heap_take(held[i].size);
        assert_non_null(held[i].bytes);
        assert_int_equal((uintptr_t)held[i].bytes % 16, 0);
        assert_true(last_heap_size_of(held[i].bytes) >= held[i].size);
        memset(held[i].bytes, i, held[i].size);
        total += held[i].size;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kept_block_of_mallocs_serves_a_size_that_fits_and_no_other),
        cmocka_unit_test(an_aligned_block_knows_its_size_and_ends_before_the_next),
        cmocka_unit_test(blocks_are_used_again_and_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
