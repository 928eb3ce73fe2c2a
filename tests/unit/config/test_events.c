#include "config/profiles.h"
#include "config/providers.h"
#include "tests/unit/config/support.h"

#define RUNTIME "providers = Microsoft-Windows-DotNETRuntime:"

TEST(the_default_holds_only_where_no_events_are_named)
{
    assert_gives("", "profiles = always-on\nproviders =");
    assert_gives("[trace]\nclreventlevel = 5", "profiles = always-on");
    assert_gives("[trace]\nproviders = Shop", "profiles =\nproviders = Shop:0x0:4");
    assert_gives("[trace]\nprofiles = cpu-sampling", "profiles = cpu-sampling\nproviders =");
}

static uint64_t budgeted_by(const char *text)
{
    struct settings settings;
    load(&settings, text);
    uint64_t keywords = settings.budgeted_keywords;
    settings_release(&settings);
    return keywords;
}

TEST(only_what_nothing_else_names_is_budgeted)
{
    const uint64_t rest = ALWAYS_ON_KEYWORDS & ~UINT64_C(0x8000);
    assert_int_equal(budgeted_by(""), ALWAYS_ON_KEYWORDS);
    assert_int_equal(budgeted_by("[trigger.t]\nwhen = exceptions > 5/s"), ALWAYS_ON_KEYWORDS);
    assert_int_equal(budgeted_by("[trace]\nprofiles = always-on, exceptions"), rest);
    assert_int_equal(budgeted_by("[trace]\nprofiles = exceptions, always-on"), rest);
    assert_int_equal(budgeted_by("[trace]\nprofiles = dotnet-common"), 0);
    assert_gives("[trace]\nprofiles = always-on, exceptions", RUNTIME "0x8000:4");
}

TEST(a_users_always_on_shadows_the_built_in_one_and_may_include_it)
{
    assert_gives("[profile.always-on]\nproviders = A", "profiles =\nproviders = A:0x0:4");
    assert_gives("[profile.always-on]\nprofiles = always-on\nproviders = A",
                 "profiles = always-on\nproviders = A:0x0:4");
}

TEST(max_overhead_is_a_percentage)
{
    assert_gives("[trace]\nmax_overhead = 0.5 %", "max_overhead = 0.5%");
    assert_refused("[trace]\nmax_overhead = 0.5", "write it like 2%");
    assert_refused("[trace]\nmax_overhead = 0%", "use 0.1% to 100%");
}

TEST(provider_strings_are_read_as_dotnet_trace_reads_them)
{
    assert_gives("[trace]\nproviders = A:10, B::5, C:0XfF:Warning, D:*:9, E:::",
                 "providers = A:0x10:4, B:0x0:5, C:0xFF:3, D:0xFFFFFFFFFFFFFFFF:5, E:0x0:4");
    assert_gives("[trace]\nproviders = A:1:1:Spec=\\\"P/E:-a=a;b=b.c,d;\\\",B",
                 "providers = A:0x1:1:Spec=\"P/E:-a=a;b=b.c,d;\", B:0x0:4");
}

TEST(arguments_reach_the_runtime_quoted_and_unescaped)
{
    struct settings settings;
    load(&settings, "[trace]\nproviders = A:::x=\"1\";y=a=b;z=\"one\\r\\ntwo\";");
    assert_string_equal(settings.runtime_providers.items[0].arguments,
                        "x=1;y=\"a=b\";z=\"one\r\ntwo\"");
    settings_release(&settings);
}

TEST(a_bad_provider_is_refused_with_the_cause)
{
    assert_refused("[trace]\nproviders = :1", "has no name");
    assert_refused("[trace]\nproviders = A;B", "put commas between providers");
    assert_refused("[trace]\nproviders = A:gc", "A: the keywords 'gc' are not a hexadecimal");
    assert_refused("[trace]\nproviders = A:10000000000000000", "of 64 bits");
    assert_refused("[trace]\nproviders = A:1:verbos", "did you mean 'verbose'?");
    assert_refused("[trace]\nproviders = A:1:4:k=v;w", "'w' is not key=value");
    assert_refused("[trace]\nproviders = A:1:4:k=\"v", "must enclose the whole value");
    assert_refused("[trace]\nproviders = A:1:4:k=C:\\dir", "unknown escape");
    assert_refused("[trace]\nclrevents = gc+exceptions", "did you mean 'exception'?");
}

TEST(profiles_providers_and_clrevents_add_up)
{
    assert_gives("[trace]\nprofiles = exceptions\nclrevents = GC+jit,contention\n"
                 "providers = microsoft-windows-dotnetruntime:0x8:2",
                 RUNTIME "0xC019:4");
    assert_gives("[trace]\nprofiles = exceptions\nclrevents = gc\nclreventlevel = verbose",
                 RUNTIME "0x8001:5");
    assert_gives("[trace]\nproviders = A:1:5:a=1;b=1\nproviders = A:2:0:a=2",
                 "providers = A:0x3:0:b=1;a=2");
    assert_gives("[trace]\nproviders = A-B, A_B", "providers = A-B:0x0:4, A_B:0x0:4");
}

TEST(a_trace_has_one_source_of_samples)
{
    assert_gives("[trace]\nprofiles = dotnet-sampled-thread-time",
                 "profiles = thread-time\nproviders =");
    assert_gives("[trace]\nprofiles = cpu-sampling\nproviders = " SAMPLE_PROFILER_PROVIDER ",A",
                 "profiles = thread-time\nproviders = A:0x0:4");
    struct settings settings;
    load(&settings, "[trace]\nproviders = " SAMPLE_PROFILER_PROVIDER);
    assert_true(settings.thread_time && settings.cpu_sampling);
    settings_release(&settings);
}

TEST(perf_events_take_the_names_that_perf_has)
{
    assert_gives("[trace]\nperf_events = Faults, cs,sched : sched_switch, cycles/period=5000/",
                 "profiles =\nproviders =\nperf_events = page-faults, context-switches, "
                 "sched:sched_switch, cycles/period=5000/");
    assert_gives("[trace]\nprofiles = p\nperf_events = faults/period=9\n"
                 "[profile.p]\nperf_events = page-faults, branches",
                 "perf_events = page-faults/period=9/, branches");
    assert_refused("[trace]\nperf_events = page-fault", "did you mean 'page-faults'?");
    assert_refused("[trace]\nperf_events = sched:", "'sched:' is not a tracepoint");
    assert_refused("[trace]\nperf_events = ..:a", "is not a tracepoint");
    assert_refused("[trace]\nperf_events = cycles/freq=9/", "only a period may follow");
    assert_refused("[trace]\nperf_events = cycles/period=0/", "out of range");
}

TEST(network_providers_bring_activity_ids)
{
    assert_gives("[trace]\nproviders = system.net.http",
                 "providers = system.net.http:0x0:4, " ACTIVITY_IDS);
    assert_gives("[trace]\nproviders = System.Net", "providers = System.Net:0x0:4");
}

TEST(choices_are_checked)
{
    assert_gives("[trace]\nevent_stacks = Mixed", "event_stacks = mixed");
    assert_gives("[user_events]\npublish = all\ndevice = /a", "publish = all\ndevice = /a");
    assert_refused("[trace]\nevent_stacks = native", "use managed or mixed");
}

TEST(every_built_in_profile_loads_and_survives_the_normal_form)
{
    struct buf text = {0};
    for (const struct profile *profile = builtin_profiles; profile->name; profile++) {
        buf_clear(&text);
        buf_printf(&text, "[trace]\nprofiles = %s", profile->name);
        static const char *const lines[] = {"profiles =", "profiles = cpu-sampling",
                                            "profiles = thread-time"};
        assert_gives(buf_text(&text), profile->has_requests        ? "profiles = requests"
                                      : profile->is_always_on      ? "profiles = always-on"
                                      : profile->has_live_heap     ? "profiles = live-heap"
                                      : profile->has_native_memory ? "profiles = native-memory"
                                                                   : lines[profile->sampler]);
    }
    buf_release(&text);
}

TEST(requests_share_a_filter_that_is_named_and_may_be_shadowed)
{
    SCOPED(settings) settings = {0};
    struct error error;
    assert_true(settings_load_text(&settings, "[trace]\nprofiles = requests, database", &error));
    const char *arguments = settings.runtime_providers.items[2].arguments;
    assert_non_null(strstr(arguments, "CommandExecuted@Activity2Stop:\nMicrosoft.AspNetCore/"));
    assert_gives("[trace]\nprofiles = database, requests", "profiles = requests");
    assert_gives("[trace]\nprofiles = requests\n[profile.requests]\nprofiles = cpu-sampling",
                 "profiles = cpu-sampling");
}

TEST(a_profile_of_the_users_own_is_built_from_others)
{
    assert_gives("[trace]\nprofiles = Checkout, base\n"
                 "[profile.checkout]\nprofiles = base, cpu-sampling\nproviders = Shop\n"
                 "[profile.base]\nclrevents = gc\nclreventlevel = 5\n"
                 "[profile.unused]\nproviders = Other",
                 "profiles = cpu-sampling\n" RUNTIME "0x1:5, Shop:0x0:4");
}

TEST(mistakes_in_profiles_are_found_even_in_unused_ones)
{
    assert_refused("[profile.a]\nprofiles = b\n[profile.b]\nprofiles = a",
                   "settings:4: profiles: the profile 'a' includes itself");
    assert_refused("[profile.a]\nprofiles = gc-verbos", "did you mean 'gc-verbose'?");
    assert_refused("[trace]\nprofiles = shpo\n[profile.shop]\nproviders = A", "mean 'shop'?");
    assert_refused("[profile.alloc]\nproviders = A", "'alloc' is a built-in profile");
    assert_refused("[profile.a]\nrate = 5", "'rate' belongs in [sampler]");
}

TEST(profiles_that_share_profiles_load_in_linear_time)
{
    struct buf text = {0};
    buf_put_text(&text, "[trace]\nprofiles = p0\n[profile.p63]\nproviders = A\n");
    for (int i = 0; i < 63; i++)
        buf_printf(&text, "[profile.p%d]\nprofiles = p%d, p%d\n", i, i + 1, i + 1);
    assert_gives(buf_text(&text), "providers = A:0x0:4");
    buf_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_holds_only_where_no_events_are_named),
        cmocka_unit_test(only_what_nothing_else_names_is_budgeted),
        cmocka_unit_test(a_users_always_on_shadows_the_built_in_one_and_may_include_it),
        cmocka_unit_test(max_overhead_is_a_percentage),
        cmocka_unit_test(provider_strings_are_read_as_dotnet_trace_reads_them),
        cmocka_unit_test(arguments_reach_the_runtime_quoted_and_unescaped),
        cmocka_unit_test(a_bad_provider_is_refused_with_the_cause),
        cmocka_unit_test(profiles_providers_and_clrevents_add_up),
        cmocka_unit_test(a_trace_has_one_source_of_samples),
        cmocka_unit_test(perf_events_take_the_names_that_perf_has),
        cmocka_unit_test(network_providers_bring_activity_ids),
        cmocka_unit_test(choices_are_checked),
        cmocka_unit_test(every_built_in_profile_loads_and_survives_the_normal_form),
        cmocka_unit_test(requests_share_a_filter_that_is_named_and_may_be_shadowed),
        cmocka_unit_test(a_profile_of_the_users_own_is_built_from_others),
        cmocka_unit_test(mistakes_in_profiles_are_found_even_in_unused_ones),
        cmocka_unit_test(profiles_that_share_profiles_load_in_linear_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
