#include <stdlib.h>
#include <string.h>

#include "lib/base/sort.h"
#include "tests/unit/unit.h"

enum {
    ITEM_SIZE = 3,
    MOST = 300
};

static int compare(const void *left, const void *right)
{
    return memcmp(left, right, ITEM_SIZE);
}

TEST(every_count_is_sorted_as_by_qsort)
{
    uint64_t seed = 1;
    for (size_t count = 0; count <= MOST; count++) {
        uint8_t ours[MOST * ITEM_SIZE];
        uint8_t theirs[sizeof ours];
        for (size_t i = 0; i < sizeof ours; i++)
            ours[i] = theirs[i] = (uint8_t)random_below(&seed, 6);
        sort_in_place(ours, count, ITEM_SIZE, compare);
        qsort(theirs, count, ITEM_SIZE, compare);
        assert_memory_equal(ours, theirs, sizeof ours);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_count_is_sorted_as_by_qsort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
