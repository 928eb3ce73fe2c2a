#include "tests/unit/unit.h"

#include "lib/base/file.h"
#include "lib/clr/descriptor.h"
#include "tests/fuzz/clr/pieces.h"

/* What was read of .NET 8 as it ran tests/programs/dotnet/EveryKind.cs. */
static struct buf recording(void)
{
    struct buf bytes = {0};
    struct error error;
    assert_true(
        file_read(SOURCE_DIR "/tests/fuzz/clr/fuzz_memory.corpus/net8", 1 << 20, &bytes, &error));
    return bytes;
}

TEST(bytes_are_named_as_a_process_is)
{
    struct buf bytes = recording();
    struct buf names = {0};
    pieces_name_methods(bytes.data, bytes.size, &names);
    assert_string_equal(
        buf_text(&names),
        "Scenarios.EveryKind+Holder`2+Nested`1[System.Collections.Generic.KeyValuePair`2[System."
        "Int32,System.Guid],System.Byte,System.ValueTuple`2[System.Int32,System.Char]]::Pass "
        "generic void  (int32,!!0)\n"
        "Scenarios.EveryKind::Pointers void  (void*,fnptr int64(int32),fnptr unmanaged cdecl "
        "int32(),int32[,],unsigned int&,value class System.Decimal&)\n"
        "dynamicClass::IL_STUB_PInvoke int32  ()\n"
        "Made.Outer+Inner::Fleeting void  (class System.Uri,class Made.Outer)\n"
        "System.Console::WriteLine void  (int32)\n");
    buf_release(&names);
    buf_release(&bytes);
}

static bool read_own_address(void *count, uint64_t address, void *to, size_t size)
{
    ++*(size_t *)count;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = (uint8_t)(UINT64_C(0x7f0102030408) >> (address + i) % 8 * 8);
    return true;
}

TEST(memory_in_which_every_pointer_leads_back_to_itself_ends_each_search)
{
    size_t count = 0;
    struct clr_target target = {read_own_address, &count, false};
    struct clr clr;
    struct error error;
    assert_int_equal(clr_open(&clr, &target, (struct clr_exports){.debugger_table = 8}, &error),
                     CLR_REFUSED);
    assert_int_equal(clr_code_find(&clr, 0x1000).method, 0);
    struct clr_method method = {0};
    assert_false(clr_method_read(&method, &clr, 0x1000));
    clr_method_release(&method);
    assert_in_range(count, 1, 100000);
    pieces_read_context(&clr, 0x7f0102030408);
    assert_in_range(count, 1, 1000000);
}

TEST(a_descriptor_gives_only_whole_numbers_of_its_own_members)
{
    static const char text[] = "{\"a\\\"\":{\"size\":1},\"b\":\"size\", \"size\" : [[24],\"x\"],"
                               "\"hex\":\"0xc\",\"cut\":12";
    struct cursor root = cursor_over(text, sizeof text - 1);
    uint32_t number = 0;
    assert_true(clr_descriptor_number(clr_descriptor_member(root, "size"), &number));
    assert_int_equal(number, 24);
    const char *others[] = {"hex", "cut", "siz", "x"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(clr_descriptor_number(clr_descriptor_member(root, others[i]), &number));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_are_named_as_a_process_is),
        cmocka_unit_test(memory_in_which_every_pointer_leads_back_to_itself_ends_each_search),
        cmocka_unit_test(a_descriptor_gives_only_whole_numbers_of_its_own_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
