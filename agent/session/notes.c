#include "agent/session/notes.h"

#include "agent/session/log.h"
#include "lib/base/map.h"

static struct map notes; /* from topic to text */

void notes_add(enum log_level level, const char *topic, const char *format, ...)
{
    bool added;
    struct map_entry *note = map_add(&notes, topic, strlen(topic), &added);
    if (!added)
        return;
    struct buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    if (level == LOG_LEVEL_WARN)
        log_warn("%s", buf_text(&text));
    else
        log_info("%s", buf_text(&text));
    note->pointer = buf_take_text(&text);
}

bool notes_get(size_t index, const char **topic, const char **text)
{
    if (index >= notes.entries.count)
        return false;
    const struct map_entry *note = &notes.entries.items[index];
    *topic = map_key(&notes, note);
    *text = note->pointer ? note->pointer : "";
    return true;
}

void notes_give(struct output *output, size_t *given)
{
    for (const char *topic, *text; notes_get(*given, &topic, &text); ++*given)
        output_note(output, topic, text);
}
