#include <string.h>
#include <time.h>

#include "lib/base/macros.h"
#include "lib/nettrace/chunk_name.h"
#include "lib/nettrace/writer_date.h"
#include "tests/unit/unit.h"

TEST(a_name_parses_to_what_it_was_made_of)
{
    struct chunk_name name;
    struct chunk_name parsed;
    char text[CHUNK_NAME_SIZE];
    chunk_name_init(&name, "my_app.Api", 1709251199123, 1, 0xbeef);
    chunk_name_run_id(&name, text);
    assert_string_equal(text, "my_app.Api_20240229T235959Z_1_0000beef");
    chunk_name_format(&name, text);
    assert_string_equal(text, "my_app.Api_20240229T235959Z_1_0000beef_000001.nettrace.lz4.part");
    assert_true(chunk_name_parse(&parsed, text));
    assert_string_equal(parsed.program, "my_app.Api");
    assert_string_equal(parsed.time, "20240229T235959Z");
    assert_int_equal(parsed.random, 0xbeef);
    assert_true(parsed.open);
}

TEST(any_program_gives_a_safe_name_that_fits)
{
    static const char *const cases[][2] = {
        {"../etc/x", "_._etc_x"}, {"-rf", "_rf"}, {"a b\n\x1b*", "a_b___"}, {"", "unknown"}};
    struct chunk_name name;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        chunk_name_init(&name, cases[i][0], 0, 1, 1);
        assert_string_equal(name.program, cases[i][1]);
    }
    char text[300] = {0};
    memset(text, 'x', sizeof text - 1);
    chunk_name_init(&name, text, UINT64_MAX, UINT32_MAX, UINT32_MAX);
    name.sequence = UINT32_MAX;
    chunk_name_format(&name, text);
    assert_true(chunk_name_parse(&name, text));
    assert_int_equal(name.sequence, UINT32_MAX);
}

TEST(only_the_exact_spelling_is_a_chunk)
{
    static const char *const others[] = {
        "",
        "____",
        "run.nettrace.lz4",
        "_20240229T235959Z_1_0000beef_000001.nettrace.lz4",
        "a/b_20240229T235959Z_1_0000beef_000001.nettrace.lz4",
        "a_20240229_1_0000beef_000001.nettrace.lz4",
        "a_20240229T235959Z_-1_0000beef_000001.nettrace.lz4",
        "a_20240229T235959Z_1_beef_000001.nettrace.lz4",
        "a_20240229T235959Z_1_0000beef_1.nettrace.lz4",
        "a_20240229T235959Z_1_0000beef_000001.nettrace",
        "a_20240229T235959Z_1_0000beef_000001.nettrace.lz4.keep",
    };
    struct chunk_name name;
    assert_true(chunk_name_parse(&name, "a_20240229T235959Z_1_0000beef_000001.nettrace.lz4"));
    assert_false(name.open);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(chunk_name_parse(&name, others[i]));
}

TEST(dates_agree_with_libc)
{
    for (uint64_t seed = 1, i = 0; i < 20000; i++) {
        time_t seconds = (time_t)random_below(&seed, UINT64_C(16000000000));
        struct nettrace_date date = nettrace_date_of((uint64_t)seconds * 1000);
        struct tm expected;
        gmtime_r(&seconds, &expected);
        assert_int_equal(date.year, expected.tm_year + 1900);
        assert_int_equal(date.month, expected.tm_mon + 1);
        assert_int_equal(date.day, expected.tm_mday);
        assert_int_equal(date.day_of_week, expected.tm_wday);
        assert_int_equal(date.hour * 3600 + date.minute * 60 + date.second, seconds % 86400);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_parses_to_what_it_was_made_of),
        cmocka_unit_test(any_program_gives_a_safe_name_that_fits),
        cmocka_unit_test(only_the_exact_spelling_is_a_chunk),
        cmocka_unit_test(dates_agree_with_libc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
