#include "tests/unit/unit.h"

#include <stdio.h>

#include "agent/code/managed_code.h"
#include "agent/code/managed_methods.h"
#include "agent/code/managed_modules.h"
#include "agent/runtime/method_names.h"
#include "agent/unwind/managed_rule.h"
#include "lib/base/clock.h"
#include "lib/base/utf16.h"
#include "lib/events/selftrace_events.h"

#define RUNDOWN METHOD_NAMES_PROVIDER "Rundown"
#define LOAD 143
#define UNLOAD 144
#define STUB SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_STUB)
#define UNKNOWN SELFTRACE_MARKER_ADDRESS(SELFTRACE_MARKER_UNKNOWN_CODE)
#define HEAP UINT64_C(0x100000000) /* nothing is mapped there */
#define MODULE UINT64_C(0x7000)
#define AT(seconds) ((seconds)*NS_PER_S)

static int start_afresh(void **state)
{
    (void)state;
    managed_release();
    method_names_expect();
    return 0;
}

static void deliver(const char *provider, uint32_t id, uint64_t time, struct buf *payload)
{
    struct nettrace_type type = {.provider = provider, .event_id = id};
    method_names_take(&(struct nettrace_event){.type = &type,
                                               .timestamp = time,
                                               .payload = payload->data,
                                               .payload_size = (uint32_t)payload->size});
    buf_release(payload);
}

/* Its type is named as it is. */
static struct buf method_payload(uint64_t start, uint32_t size, const char *name)
{
    struct buf payload = {0};
    buf_put_u64(&payload, 0x5000);
    buf_put_u64(&payload, MODULE);
    buf_put_u64(&payload, start);
    buf_put_u32(&payload, size);
    buf_put_u32(&payload, 0x06000001);
    buf_put_u32(&payload, METHOD_JITTED);
    utf16_write(&payload, name);
    utf16_write(&payload, name);
    utf16_write(&payload, "void  ()");
    return payload;
}

static void method(uint32_t id, uint64_t time, uint64_t start, uint32_t size, const char *name)
{
    struct buf payload = method_payload(start, size, name);
    deliver(METHOD_NAMES_PROVIDER, id, time, &payload);
}

static void module(uint32_t id, uint64_t time, const char *path)
{
    struct buf payload = {0};
    buf_put_u64(&payload, MODULE);
    buf_put_u64(&payload, 0x8000);
    buf_put_u64(&payload, 0);
    utf16_write(&payload, path);
    deliver(METHOD_NAMES_PROVIDER, id, time, &payload);
}

static void entry_point(uint64_t method_id, uint64_t start, const char *name)
{
    struct buf payload = {0};
    buf_put_u64(&payload, method_id);
    for (int i = 0; i < 3; i++)
        utf16_write(&payload, name);
    buf_put_u64(&payload, start);
    deliver(METHOD_NAMES_PROVIDER, 159, AT(1), &payload);
}

static struct code_name described(uint64_t address, uint64_t time)
{
    struct code_name code = {.name = "(none)"};
    managed_describe(managed_identify(address, time), &code);
    return code;
}

static enum managed_answer ask(uint64_t address, uint64_t time, bool last_try, bool *lasting)
{
    struct frame_rule rule;
    return managed_rule(address, true, time, last_try, &rule, lasting);
}

TEST(names_a_method_and_nothing_beside_it)
{
    method(LOAD, AT(1), HEAP + 4000, 9000, "Größe");
    module(152, AT(1), "/app/Shop.dll");
    assert_int_equal(managed_identify(HEAP + 3999, AT(2)), 0);
    assert_int_equal(managed_identify(HEAP + 13000, AT(2)), 0);
    struct code_name code = described(HEAP + 12999, AT(2));
    assert_int_equal(code.start, HEAP + 4000);
    assert_int_equal(code.size, 9000);
    assert_string_equal(code.name, "Größe");
    assert_string_equal(code.method.signature, "void  ()");
    assert_string_equal(code.method.module->path, "/app/Shop.dll");
}

TEST(ignores_cut_payloads_and_impossible_ranges)
{
    struct buf payload = method_payload(HEAP, 16, "Cut");
    payload.size -= 2;
    deliver(METHOD_NAMES_PROVIDER, LOAD, AT(1), &payload);
    method(LOAD, AT(1), HEAP, 0, "Empty");
    method(LOAD, AT(1), HEAP, UINT32_MAX, "Vast");
    method(LOAD, AT(1), UINT64_MAX - 4, 16, "Wrapping");
    assert_int_equal(managed_methods_count(), 0);
}

TEST(answers_by_time_in_whatever_order_the_events_come)
{
    static const struct {
        uint32_t id, seconds, offset;
        const char *name;
    } events[] = {{LOAD, 1, 0, "Old"}, {UNLOAD, 3, 0, "Old"}, {LOAD, 5, 16, "New"}};
    static const char *const orders[] = {"012", "021", "102", "120", "201", "210"};
    for (size_t order = 0; order < COUNT_OF(orders); order++) {
        start_afresh(NULL);
        for (const char *digit = orders[order]; *digit; digit++) {
            int i = *digit - '0';
            method(events[i].id, AT(events[i].seconds), HEAP + events[i].offset, 64,
                   events[i].name);
        }
        assert_string_equal(described(HEAP + 20, AT(2)).name, "Old");
        assert_string_equal(described(HEAP + 20, AT(4)).name, "(none)");
        assert_string_equal(described(HEAP + 20, AT(5) - 1000).name, "New");
        assert_string_equal(described(HEAP + 20, AT(6)).name, "New");
        assert_string_equal(described(HEAP, AT(6)).name, "(none)");
    }
}

TEST(never_gives_an_id_a_second_name)
{
    method(LOAD, AT(1), HEAP, 64, "Old");
    uint64_t old = managed_identify(HEAP, AT(2));
    method(UNLOAD, AT(3), HEAP, 64, "Old");
    struct code_name code;
    managed_refresh(AT(60));
    assert_true(managed_describe(old, &code));
    managed_refresh(AT(70));
    assert_false(managed_describe(old, &code));

    method(LOAD, AT(80), HEAP, 16, "New");
    method(LOAD, AT(80), HEAP + 32, 16, "Inside");
    assert_not_in_range(managed_identify(HEAP, AT(81)), old, old + 63);
    assert_not_in_range(managed_identify(HEAP + 32, AT(81)), old, old + 63);
    assert_string_equal(described(HEAP, AT(81)).name, "New");
}

TEST(keeps_two_modules_with_one_id_apart)
{
    module(152, AT(1), "First.dll");
    method(LOAD, AT(2), HEAP, 16, "One");
    module(153, AT(3), "First.dll");
    module(152, AT(4), "Second.dll");
    method(LOAD, AT(5), HEAP + 16, 16, "Two");
    struct managed_module first = *described(HEAP, AT(2)).method.module;
    struct managed_module second = *described(HEAP + 16, AT(5)).method.module;
    assert_string_equal(first.path, "First.dll");
    assert_string_equal(second.path, "Second.dll");
    assert_int_not_equal(first.module_id, second.module_id);
}

TEST(methods_go_with_their_module_even_where_its_unload_comes_first)
{
    module(153, AT(3), "Plugin.dll");
    module(152, AT(1), "Plugin.dll");
    method(LOAD, AT(2), HEAP, 16, "Sampled");
    method(LOAD, AT(2), HEAP + 16, 16, "Unsampled");
    assert_string_equal(described(HEAP, AT(2)).method.module->path, "Plugin.dll");
    managed_refresh(AT(9));
    managed_refresh(AT(10));
    assert_int_equal(managed_identify(HEAP, AT(4)), 0);
    assert_int_equal(managed_methods_count(), 1);
    managed_refresh(AT(80));
    assert_int_equal(managed_methods_count(), 0);
    assert_null(managed_modules_find(MODULE, AT(2)));
}

TEST(a_rundown_names_earlier_samples_and_repeats_nothing)
{
    method(LOAD, AT(1), HEAP, 16, "Seen");
    struct buf seen = method_payload(HEAP, 16, "Seen");
    struct buf missed = method_payload(HEAP + 16, 16, "Missed");
    deliver(RUNDOWN, 144, AT(9), &seen);
    deliver(RUNDOWN, 144, AT(9), &missed);
    assert_int_equal(managed_methods_count(), 2);
    assert_string_equal(described(HEAP + 16, AT(2)).name, "Missed");
    assert_string_equal(described(HEAP, AT(10)).name, "Seen");
}

TEST(drops_the_rules_of_an_unloaded_method)
{
    bool lasting;
    uint64_t start;
    uint64_t end;
    assert_int_equal(ask(HEAP, AT(2), false, &lasting), MANAGED_NOT_YET);
    assert_int_equal(ask(HEAP, AT(2), true, &lasting), MANAGED_NO);
    method(LOAD, AT(1), HEAP, 64, "Brief");
    assert_int_equal(ask(HEAP, AT(2), false, &lasting), MANAGED_FOUND);
    assert_true(lasting);
    assert_false(managed_methods_take_stale(&start, &end));

    method(UNLOAD, AT(3), HEAP, 64, "Brief");
    assert_true(managed_methods_take_stale(&start, &end));
    assert_int_equal(start, HEAP);
    assert_int_equal(end, HEAP + 64);
    assert_int_equal(ask(HEAP, AT(2), false, &lasting), MANAGED_FOUND);
    assert_false(lasting);
}

TEST(a_late_event_overrules_a_guess_at_a_stub)
{
    static const uint8_t code[] = {0xc3};
    uint64_t address = (uintptr_t)code;
    bool lasting;
    assert_int_equal(ask(address, AT(2), true, &lasting), MANAGED_FOUND);
    assert_int_equal(managed_identify(address, AT(2)), STUB);
    method(LOAD, AT(1), address, 1, "Tiny");
    assert_string_equal(described(address, AT(2)).name, "Tiny");
    uint64_t start;
    uint64_t end;
    assert_true(managed_methods_take_stale(&start, &end));
    assert_int_equal(start, address);
}

TEST(stays_flat_under_endless_dynamic_methods)
{
    method(LOAD, AT(1), HEAP - 64, 64, "Lasting");
    for (uint64_t i = 0; i < 60000; i++) {
        char name[32];
        snprintf(name, sizeof name, "Lambda%lu", i);
        uint64_t time = AT(1) + i * NS_PER_MS;
        method(LOAD, time, HEAP + i % 5000 * 128, 100, name);
        method(UNLOAD, time + NS_PER_MS, HEAP + i % 5000 * 128, 100, name);
        managed_refresh(time);
        assert_true(managed_methods_count() < 4100);
        assert_true(managed_methods_string_memory() < 1 << 20);
    }
    assert_string_equal(described(HEAP - 1, AT(99)).method.type_name, "Lasting");
}

TEST(finds_each_of_many_methods)
{
    enum {
        COUNT = 100003
    };
    char name[32];
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t place = i * 7919 % COUNT;
        snprintf(name, sizeof name, "M%lu", place);
        method(LOAD, AT(1), HEAP + place * 208, 200, name);
    }
    for (uint64_t place = 0; place < COUNT; place++) {
        snprintf(name, sizeof name, "M%lu", place);
        assert_string_equal(described(HEAP + place * 208 + 199, AT(2)).name, name);
    }
}

/* In 32-bit words: the PE headers, the CLR header, the ReadyToRun header, and its tables. */
/* clang-format off */
static const uint32_t image[] = {
    0x5a4d, [15] = 0x40, 0x4550, [22] = 0x20b, [36] = 0x20000, [78] = 0x200,
    [0x200 / 4 + 16] = 0x300,
    [0x300 / 4] = 0x525452, 16, 0, 3,  102, 0x400, 60,  104, 0x500, 16,  120, 0x580, 8,
    [0x400 / 4] = 0x11000, 0x11020, 0,   /* with a handler */
                  0x11020, 0x11030, 0,   /* its funclet */
                  0x11040, 0x11050, 0,   /* never announced */
                  0x11060, 0x11070, 0,   /* with a cold part */
                  0x12000, 0x12010, 0,   /* that part */
    [0x500 / 4] = 0x11000, 0x600,  UINT32_MAX, 0x618,
    [0x580 / 4] = 4, 3,
    [0x600 / 4] = 2, 0, 0x10, 0x20, 0x30, 0,
};
/* clang-format on */

/* Some way into its first page, as from a single-file bundle. */
static uint64_t map_image(void)
{
    static uint8_t room[0x30000];
    uint8_t *base = room + (-(uintptr_t)room & 0xffff) + 0x5c0;
    return (uintptr_t)memcpy(base, image, sizeof image);
}

TEST(takes_the_extent_of_precompiled_code_from_its_image)
{
    uint64_t base = map_image();
    entry_point(1, 0, "Absent");
    entry_point(2, base + 0x11000, "Guarded");
    entry_point(3, base + 0x11060, "Split");
    entry_point(4, base + 0x11060, "Sharing");
    assert_string_equal(described(base + 0x1102f, AT(2)).name, "Guarded");
    assert_int_equal(described(base + 0x11001, AT(2)).size, 0x30);
    assert_int_equal(managed_identify(base + 0x11030, AT(2)),
                     selftrace_stub_address(SELFTRACE_STUB_IMPORT));
    assert_int_equal(managed_identify(base + 0x11044, AT(2)), UNKNOWN);
    assert_string_equal(described(base + 0x12004, AT(2)).name, "Split");
    assert_null(described(base + 0x11060, AT(2)).method.module);
}

TEST(finds_the_module_that_declares_a_precompiled_method)
{
    static const uint64_t type[] = {[3] = MODULE};
    const uint64_t chunk[] = {(uintptr_t)type, [5] = 2 << 16};
    module(152, AT(1), "Declaring.dll");
    entry_point((uintptr_t)&chunk[5], map_image() + 0x11000, "Instantiation");
    assert_string_equal(described(map_image() + 0x11000, AT(2)).method.module->path,
                        "Declaring.dll");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(names_a_method_and_nothing_beside_it, start_afresh),
        cmocka_unit_test_setup(ignores_cut_payloads_and_impossible_ranges, start_afresh),
        cmocka_unit_test_setup(answers_by_time_in_whatever_order_the_events_come, start_afresh),
        cmocka_unit_test_setup(never_gives_an_id_a_second_name, start_afresh),
        cmocka_unit_test_setup(keeps_two_modules_with_one_id_apart, start_afresh),
        cmocka_unit_test_setup(methods_go_with_their_module_even_where_its_unload_comes_first,
                               start_afresh),
        cmocka_unit_test_setup(a_rundown_names_earlier_samples_and_repeats_nothing, start_afresh),
        cmocka_unit_test_setup(drops_the_rules_of_an_unloaded_method, start_afresh),
        cmocka_unit_test_setup(a_late_event_overrules_a_guess_at_a_stub, start_afresh),
        cmocka_unit_test_setup(stays_flat_under_endless_dynamic_methods, start_afresh),
        cmocka_unit_test_setup(finds_each_of_many_methods, start_afresh),
        cmocka_unit_test_setup(takes_the_extent_of_precompiled_code_from_its_image, start_afresh),
        cmocka_unit_test_setup(finds_the_module_that_declares_a_precompiled_method, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
