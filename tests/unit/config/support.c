#include "tests/unit/config/support.h"

#include <stdio.h>

void load(struct settings *settings, const char *text)
{
    struct error error;
    if (!settings_load_text(settings, text, &error))
        fail_msg("%s\nis refused: %s", text, error.message);
}

const char *normal_form_of(const void *bytes, size_t size)
{
    static struct buf form;
    struct settings settings;
    struct error error;
    if (!settings_load_bytes(&settings, bytes, size, &error))
        fail_msg("%.*s\nis refused: %s", (int)size, (const char *)bytes, error.message);
    buf_clear(&form);
    settings_print(&settings, &form);
    settings_release(&settings);
    return buf_text(&form);
}

void assert_same_settings(const char *text, const char *clean)
{
    char *expected = strdup(normal_form_of(clean, strlen(clean)));
    assert_string_equal(normal_form_of(text, strlen(text)), expected);
    free(expected);
}

void assert_gives(const char *text, const char *line)
{
    char whole[1024];
    snprintf(whole, sizeof whole, "\n%s\n", line);
    char *form = strdup(normal_form_of(text, strlen(text)));
    assert_contains(form, whole);
    assert_string_equal(normal_form_of(form, strlen(form)), form);
    free(form);
}

void assert_refused(const char *text, const char *part_of_message)
{
    struct settings settings;
    struct error error;
    if (settings_load_text(&settings, text, &error))
        fail_msg("%.200s\nis accepted", text);
    settings_release(&settings);
    assert_contains(error.message, part_of_message);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in:\n%s", part, text);
}
