#include "config/values.h"
#include "lib/base/clock.h"
#include "tests/unit/config/support.h"

static uint64_t parsed(bool (*parse)(struct span, uint64_t *, struct error *), const char *text)
{
    uint64_t value = 0;
    struct error error;
    if (!parse(span_of(text), &value, &error))
        fail_msg("%s", error.message);
    return value;
}

TEST(durations_take_units_and_clock_forms)
{
    static const struct {
        const char *text;
        uint64_t ms;
    } cases[] = {
        {"30", 30000},
        {"0.25", 250},
        {"30s", 30000},
        {"30 Seconds", 30000},
        {"500ms", 500},
        {"1.5m", 90000},
        {"1h30m", 5400000},
        {"2d", 172800000},
        {"00:00:30", 30000},
        {"00:00:00:30", 30000},
        {"01:02:03", 3723000},
        {"01:00:00:01", 86401000},
        {"1.00:00:01", 86401000},
        {"00:00:01.5", 1500},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(parsed(duration_parse, cases[i].text), cases[i].ms * NS_PER_MS);
}

TEST(an_ambiguous_or_garbled_duration_is_refused)
{
    static const char *const texts[] = {"",   "01:30", "1.2:3", "1:2:3:4:5", "1:2:", "1,5s",
                                        "-1", "1m30",  "5x",    "s",         "1.s",  "1e3"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        uint64_t ns;
        struct error error;
        assert_false(duration_parse(span_of(texts[i]), &ns, &error));
        assert_contains(error.message, "is not a duration");
    }
}

TEST(sizes_count_in_powers_of_1024)
{
    assert_int_equal(parsed(size_parse, "4096"), 4096);
    assert_int_equal(parsed(size_parse, "16k"), 16384);
    assert_int_equal(parsed(size_parse, "16 MB"), 16777216);
    assert_int_equal(parsed(size_parse, "16Mi"), 16777216);
    assert_int_equal(parsed(size_parse, "1.5GiB"), 1610612736);
}

TEST(a_quantity_never_wraps_into_range)
{
    assert_refused("[sampler]\nrate = 18446744073709551715", "out of range");
    assert_refused("[sampler]\nrate = 4294967395", "out of range");
    assert_refused("[storage]\nmax_disk = 16777217T", "out of range");
    assert_refused("[trace]\nduration = 18446744074s", "out of range");
}

TEST(what_is_printed_reads_back)
{
    uint64_t seed = 1;
    struct buf text = {0};
    for (int i = 0; i < 2000; i++) {
        uint64_t value = random_below(&seed, 5000);
        for (uint64_t steps = random_below(&seed, 5); steps > 0; steps--)
            value *= (uint64_t[]){1000, 1024, 60}[random_below(&seed, 3)];
        buf_clear(&text);
        duration_print(value, &text);
        assert_int_equal(parsed(duration_parse, buf_text(&text)), value);
        buf_clear(&text);
        size_print(value, &text);
        assert_int_equal(parsed(size_parse, buf_text(&text)), value);
    }
    buf_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_take_units_and_clock_forms),
        cmocka_unit_test(an_ambiguous_or_garbled_duration_is_refused),
        cmocka_unit_test(sizes_count_in_powers_of_1024),
        cmocka_unit_test(a_quantity_never_wraps_into_range),
        cmocka_unit_test(what_is_printed_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
