#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

#include "agent/runtime/stack_change.h"
#include "agent/unwind/saved_stack.h"

enum {
    SIZE = 16384
};

/* Its last `words` words are `value`. */
static struct saved_stack *stack_of(size_t words, uint8_t value)
{
    struct saved_stack *saved = calloc(1, SIZE);
    assert_non_null(saved);
    memset((char *)saved + SIZE - words * 8, value, words * 8);
    saved->size = SIZE;
    return saved;
}

TEST(a_flood_of_like_stacks_takes_little_memory_and_each_comes_back_as_it_was)
{
    struct stack_history history = {0};
    struct stack_change *changes[200];
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        changes[i] = stack_change_make(&history, stack_of(i == 100 ? 1000 : 5, (uint8_t)i));
    assert_in_range(stack_changes_size(), 3 * SIZE, 5 * SIZE);
    stack_history_forget(&history);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct saved_stack *expected = stack_of(i == 100 ? 1000 : 5, (uint8_t)i);
        struct saved_stack *saved = stack_change_apply(changes[i]);
        assert_memory_equal(saved, expected, SIZE);
        free(saved);
        free(expected);
    }
    assert_int_equal(stack_changes_size(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_like_stacks_takes_little_memory_and_each_comes_back_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
