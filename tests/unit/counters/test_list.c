#include "lib/counters/list.h"
#include "tests/unit/unit.h"

static bool put_provider(void *context, const struct counter_provider *provider,
                         struct error *error)
{
    (void)error;
    buf_printf(context, "%s:%s ", provider->name, provider->arguments);
    return true;
}

static void assert_asks(const char *text, uint32_t runtime_major, const char *expected)
{
    struct counter_list list = {0};
    struct counter_request request = {.interval_s = 5, .runtime_major = runtime_major};
    struct buf providers = {0};
    struct error error;
    assert_true(counter_list_add(&list, text, strlen(text), &error));
    assert_true(counter_list_providers(&list, &request, put_provider, &providers, &error));
    assert_string_equal(buf_text(&providers), expected);
    buf_release(&providers);
    counter_list_release(&list);
}

#define METERS(names)                                                                              \
    "System.Diagnostics.Metrics:SessionId=SHARED;Metrics=\"" names "\";RefreshInterval=5 "
#define OLD(source) source ":EventCounterIntervalSec=5 "

TEST(an_unknown_source_is_asked_for_in_both_ways)
{
    assert_asks(" A[ b,c ], D ,A[b]", 10, METERS("A\\b,A\\c,D") OLD("A") OLD("D"));
    assert_asks("EventCounters\\A", 10, OLD("A"));
    assert_asks("Microsoft.*[b]", 10, METERS("Microsoft.*"));
}

TEST(the_runtime_is_asked_only_for_the_kind_that_has_the_name)
{
    assert_asks("system.runtime[cpu-usage]", 10, OLD("System.Runtime"));
    assert_asks("System.Runtime[dotnet.exceptions]", 10,
                METERS("System.Runtime\\dotnet.exceptions"));
    assert_asks("System.Runtime", 9, METERS("System.Runtime"));
    assert_asks("System.Runtime", 8, METERS("System.Runtime") OLD("System.Runtime"));
}

TEST(a_choice_with_the_name_is_found_before_a_whole_source)
{
    static const char text[] = "Shop,shop[orders],EventCounters\\Old,Micro*";
    struct counter_list list = {0};
    struct error error;
    assert_true(counter_list_add(&list, text, strlen(text), &error));
    assert_string_equal(counter_list_find(&list, "SHOP", "orders", true)->name, "orders");
    assert_string_equal(counter_list_find(&list, "Shop", "Orders", true)->name, "orders");
    assert_null(counter_list_find(&list, "Shop", "orders2", true)->name);
    assert_null(counter_list_find(&list, "Shop2", "orders", true));
    assert_null(counter_list_find(&list, "Old", "a", true));
    assert_non_null(counter_list_find(&list, "Old", "a", false));
    assert_non_null(counter_list_find(&list, "Microsoft.AspNetCore", "a", true));
    counter_list_release(&list);
}

TEST(mistakes_are_refused)
{
    static const char *const texts[] = {"",    "A,",  ",A",   "A[b",  "A]",  "A[b]c",
                                        "[b]", "A;B", "A\"B", "A\\b", "A\n", "A[b[c]]"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct counter_list list = {0};
        struct error error;
        assert_false(counter_list_add(&list, texts[i], strlen(texts[i]), &error));
        counter_list_release(&list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_source_is_asked_for_in_both_ways),
        cmocka_unit_test(the_runtime_is_asked_only_for_the_kind_that_has_the_name),
        cmocka_unit_test(a_choice_with_the_name_is_found_before_a_whole_source),
        cmocka_unit_test(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
