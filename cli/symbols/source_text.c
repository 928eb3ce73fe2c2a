#include "cli/symbols/source_text.h"

#include <sha1.h>
#include <sha2.h>
#include <strings.h>

#include "cli/symbols/debug_files.h"
#include "cli/symbols/mapped_file.h"
#include "lib/base/utf16.h"

#define MAX_SIZE (64U << 20)
#define TAB_WIDTH 4
#define UTF8_MARK "\ufeff"
#define UTF16_MARK "\xff\xfe"

static bool has_checksum(struct cursor bytes, const char *checksum)
{
    char hex[SHA256_DIGEST_STRING_LENGTH];
    bool is_short = strlen(checksum) + 1 == SHA1_DIGEST_STRING_LENGTH;
    return strcasecmp((is_short ? SHA1Data : SHA256Data)(bytes.at, bytes.left, hex), checksum) == 0;
}

static bool take_text(struct cursor *bytes, const char *text)
{
    size_t size = strlen(text);
    return bytes->left >= size && memcmp(bytes->at, text, size) == 0 && cursor_take(bytes, size);
}

/* Git and editors change a file's line ends and its byte order mark, but none of its lines. */
static bool had_checksum(struct cursor bytes, const char *checksum)
{
    take_text(&bytes, UTF8_MARK);
    bool matches = false;
    for (int with_return = 0; with_return < 2 && !matches; with_return++) {
        SCOPED(buf) saved = {0};
        buf_put_text(&saved, UTF8_MARK);
        for (struct cursor rest = bytes; rest.left > 0;) {
            if (take_text(&rest, "\r\n") || take_text(&rest, "\n"))
                buf_put_text(&saved, with_return ? "\r\n" : "\n");
            else
                buf_put_u8(&saved, cursor_u8(&rest));
        }
        struct cursor variant = cursor_over(saved.data, saved.size);
        matches = has_checksum(variant, checksum) ||
                  (take_text(&variant, UTF8_MARK) && has_checksum(variant, checksum));
    }
    return matches;
}

/* All that the compilers count as one. */
static bool take_line_end(struct cursor *bytes)
{
    static const char *const ends[] = {"\r\n", "\n", "\r", "\xc2\x85", "\u2028", "\u2029"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (take_text(bytes, ends[i]))
            return true;
    }
    return bytes->left == 0;
}

static void split_lines(struct source_text *text, struct cursor bytes)
{
    SCOPED(buf) decoded = {0};
    if (take_text(&bytes, UTF16_MARK)) {
        utf16_decode(&decoded, bytes.at, bytes.left / 2);
        bytes = cursor_over(decoded.data, decoded.size);
    }
    take_text(&bytes, UTF8_MARK);
    while (bytes.left > 0) {
        struct buf line = {0};
        while (!take_line_end(&bytes)) {
            uint8_t byte = cursor_u8(&bytes);
            if (byte == '\t')
                buf_printf(&line, "%*s", TAB_WIDTH - (int)(line.size % TAB_WIDTH), "");
            else
                buf_put_u8(&line, byte);
        }
        VEC_PUSH(&text->lines, buf_take_text(&line));
    }
}

static bool try_bytes(struct source_text *text, struct cursor bytes, const char *path,
                      const char *checksum)
{
    if (bytes.left == 0 || bytes.left > MAX_SIZE)
        return false;
    text->has_changed = !has_checksum(bytes, checksum) && !had_checksum(bytes, checksum);
    if (text->has_changed)
        return false;
    text->path = strdup(path);
    split_lines(text, bytes);
    return true;
}

static bool try_file(struct source_text *text, const char *path, const char *checksum)
{
    SCOPED(mapped_file) file = mapped_file_open(path);
    return try_bytes(text, file.bytes, path, checksum);
}

static bool try_folders(struct source_text *text, const char *path, const char *checksum,
                        const char *folders)
{
    SCOPED(buf) places = {0}, parts = {0}, candidate = {0};
    buf_printf(&places, ".:%s", folders ? folders : "");
    buf_put_u8(&parts, '/');
    for (const char *at = path; *at; at++)
        buf_put_u8(&parts, *at == '\\' ? '/' : (uint8_t)*at);
    size_t size;
    for (const char *place = buf_text(&places); *place; place += size + (place[size] == ':')) {
        size = strcspn(place, ":");
        for (const char *end = buf_text(&parts); end; end = strchr(end + 1, '/')) {
            buf_clear(&candidate);
            buf_printf(&candidate, "%.*s%s", (int)size, place, end);
            if (end[1] != '/' && try_file(text, buf_text(&candidate), checksum))
                return true;
        }
    }
    return false;
}

void source_text_find(struct source_text *text, const char *path, const char *checksum,
                      struct debug_files *files, const struct managed_place *place)
{
    *text = (struct source_text){0};
    if (!checksum[0] || try_file(text, path, checksum) ||
        try_folders(text, path, checksum, files->folders) || !place)
        return;
    SCOPED(buf) room = {0};
    text->is_embedded = try_bytes(text, source_lines_embedded(files, place, &room), path, checksum);
}

void source_text_release(struct source_text *text)
{
    VEC_FOREACH (line, &text->lines)
        free(*line);
    VEC_RELEASE(&text->lines);
    free(text->path);
}
