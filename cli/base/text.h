/* Traced text and figures, in forms that are safe and easy to read on a terminal. */
#pragma once

#include "lib/base/buf.h"

/* Appends valid UTF-8, with escapes such as \n and \u001b for whatever could steer a terminal. */
void text_put_visible(struct buf *out, const char *text);
/* Formats, and appends the result in that way. */
void text_printf(struct buf *out, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vprintf(struct buf *out, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* Appends visible text in at most `width` characters. A `width` of 0 cuts nothing. */
void text_put_within(struct buf *out, const char *text, size_t width);
/* The same, in exactly `width` characters where `cut`, and otherwise in at least that many. */
void text_put_column(struct buf *out, const char *text, size_t width, bool cut);
/* Copies lines, and breaks those beyond 80 characters at spaces, so a path can be copied whole. */
void text_put_wrapped(struct buf *out, const char *text, size_t indent);
/* Appends it in quotes, unless a shell takes it as it is. */
void text_put_shell_word(struct buf *out, const char *word);
/* Only `*` is special in `glob`: routes are full of brackets and question marks. */
bool text_matches(const char *text, const char *glob, bool ignores_case);
/* In characters, once it is made visible. */
size_t text_width(const char *text);
/* Of stdout. 0 for a pipe or a file, which get every name whole. */
size_t text_terminal_width(void);
size_t text_terminal_height(void);

struct duration_text {
    char text[24];
};

/* "1.25 s", "830.1 ms" */
struct duration_text duration_text(uint64_t ns);
void text_put_duration(struct buf *out, uint64_t ns);
/* "2026-01-31T23:59:59.999Z" */
void text_put_time(struct buf *out, uint64_t unix_ms);

/* Rounded, as every file and report has them. */
static inline uint64_t to_microseconds(uint64_t ns)
{
    return ns / 1000 + (ns % 1000 >= 500);
}
