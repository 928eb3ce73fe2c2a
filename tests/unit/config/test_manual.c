/* Where one of these fails, its message has the text that the manual needs. */
#include <ctype.h>
#include <stdio.h>

#include "config/profiles.h"
#include "config/table.h"
#include "lib/base/file.h"
#include "tests/unit/config/support.h"

static void assert_in_manual(struct buf *expected)
{
    struct buf manual = {0};
    struct error error;
    assert_true(file_read(SOURCE_DIR "/docs/settings.md", 1 << 20, &manual, &error));
    if (!strstr(buf_text(&manual), buf_text(expected))) {
        fputs(buf_text(expected), stderr);
        fail_msg("docs/settings.md lacks the text above");
    }
    buf_release(&manual);
    buf_release(expected);
}

static void put_row(const struct setting *setting, struct buf *out)
{
    buf_printf(out, "| `%s` | `%s` | `%s` | ", setting->key, setting->variable,
               setting->flags[setting->flags[0][1] != '-']);
    if (setting->fallback[0])
        buf_printf(out, "`%s` ", setting->fallback);
    buf_printf(out, "| %s ", setting->help);
    setting_print_range(setting, out);
    buf_put_text(out, setting->max > 0 ? ". |\n" : "|\n");
}

TEST(the_manual_has_the_table_of_settings)
{
    struct buf expected = {0};
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        if (i == 0 || strcmp(setting->section, setting[-1].section) != 0)
            buf_printf(
                &expected,
                "\n| `[%s]` | Variable | Flag | Default | Meaning |\n|---|---|---|---|---|\n",
                setting->section);
        put_row(setting, &expected);
    }
    buf_put_u8(&expected, '\n');
    assert_in_manual(&expected);
}

TEST(the_manual_has_the_profiles)
{
    struct buf expected = {0};
    buf_put_text(&expected, "| Profile | Records |\n|---|---|\n");
    for (const struct profile *profile = builtin_profiles; profile->name; profile++)
        buf_printf(&expected, "| `%s` | %s |\n", profile->name, profile->description);
    buf_put_u8(&expected, '\n');
    assert_in_manual(&expected);
}

TEST(each_variable_is_named_for_its_section_and_key)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const struct setting *setting = &setting_table[i];
        bool in_trace = strcmp(setting->section, "trace") == 0;
        char name[64];
        snprintf(name, sizeof name, "selftrace_%s%s%s", in_trace ? "" : setting->section,
                 in_trace ? "" : "_", setting->key);
        for (char *c = name; *c; c++)
            *c = (char)toupper(*c);
        assert_string_equal(setting->variable, name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_manual_has_the_table_of_settings),
        cmocka_unit_test(the_manual_has_the_profiles),
        cmocka_unit_test(each_variable_is_named_for_its_section_and_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
