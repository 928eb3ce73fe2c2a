#include "tests/unit/unit.h"

#include "lib/base/cursor.h"
#include "lib/base/map.h"

TEST(a_map_agrees_with_an_array_through_adds_and_removes)
{
    enum {
        KEYS = 500
    };
    uint64_t model[KEYS] = {0};
    struct map map = {0};
    uint64_t seed = 1;
    for (uint64_t step = 1; step < 100000; step++) {
        uint64_t key = random_below(&seed, KEYS);
        struct map_entry *entry = map_find_u64(&map, key);
        assert_int_equal(entry ? entry->value : 0, model[key]);
        if (entry && random_below(&seed, 2)) {
            map_remove(&map, entry);
            model[key] = 0;
        } else {
            bool added;
            map_add_u64(&map, key, &added)->value = step;
            assert_int_equal(added, model[key] == 0);
            model[key] = step;
        }
    }
    size_t visited = 0;
    MAP_FOREACH (entry, &map) {
        assert_int_equal(entry->value, model[*(const uint64_t *)map_key(&map, entry)]);
        visited++;
    }
    assert_int_equal(visited, map.count);
    assert_true(map_memory(&map) < KEYS * 256);
    map_release(&map);
}

TEST(a_map_numbers_its_keys_in_order_and_keeps_them_as_text)
{
    static const char *const keys[] = {"", "a", "eight ch", "a longer key than one word"};
    struct map map = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_int_equal(map_index(&map, map_add(&map, keys[i], strlen(keys[i]), NULL)), i);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_string_equal(map_key(&map, map_find(&map, keys[i], strlen(keys[i]))), keys[i]);
    map_clear(&map);
    assert_null(map_find(&map, "a", 1));
    map_release(&map);
}

TEST(an_array_refuses_a_size_that_would_overflow)
{
    VEC(uint64_t) numbers = {0};
    assert_true(VEC_PUSH(&numbers, 7));
    assert_false(VEC_RESERVE(&numbers, SIZE_MAX / 4));
    assert_int_equal(numbers.count, 1);
    VEC_RELEASE(&numbers);
}

TEST(a_cursor_reads_what_a_buffer_wrote_and_no_more)
{
    struct buf buf = {0};
    for (unsigned bits = 0; bits < 64; bits++)
        buf_put_varuint(&buf, UINT64_MAX >> bits);
    buf_put_u16(&buf, 0x1234);
    struct cursor in = cursor_over(buf.data, buf.size);
    for (unsigned bits = 0; bits < 64; bits++)
        assert_int_equal(cursor_varuint(&in), UINT64_MAX >> bits);
    assert_false(in.failed);
    assert_int_equal(cursor_u32(&in), 0);
    assert_true(in.failed);
    assert_int_equal(cursor_u8(&in), 0);
    buf_release(&buf);
}

TEST(a_buffer_prints_text_of_any_length)
{
    struct buf buf = {0};
    buf_printf(&buf, "%d:%1000s.", 12, "end");
    assert_int_equal(strlen(buf_text(&buf)), 1004);
    buf_consume(&buf, 1000);
    assert_string_equal(buf_text(&buf), "end.");
    buf_release(&buf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_agrees_with_an_array_through_adds_and_removes),
        cmocka_unit_test(a_map_numbers_its_keys_in_order_and_keeps_them_as_text),
        cmocka_unit_test(an_array_refuses_a_size_that_would_overflow),
        cmocka_unit_test(a_cursor_reads_what_a_buffer_wrote_and_no_more),
        cmocka_unit_test(a_buffer_prints_text_of_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
