#include "cli/model/labels.h"

#include "cli/base/text.h"
#include "lib/events/selftrace_fields.h"

/* The line of `key`, which is not cut off at its end, or NULL. */
static const char *line_of(const char *text, const char *key, size_t key_size)
{
    for (; *text; text += strcspn(text, "\n"), text += *text == '\n') {
        if (strncmp(text, key, key_size) == 0 && text[key_size] == '=')
            return text;
    }
    return NULL;
}

static bool matches(const char *text, const char *wanted)
{
    const char *line = line_of(text, wanted, strcspn(wanted, "="));
    SCOPED(buf) pair = {0};
    buf_put(&pair, line, line ? strcspn(line, "\n") : 0);
    return line && text_matches(buf_text(&pair), wanted, false);
}

void labels_take(struct labels *labels, const struct selection *selection,
                 const struct nettrace_event *event)
{
    struct thread_labels_fields told = decode_thread_labels(event);
    const char *text = event_text_in(&labels->text, told.Labels);
    if (!told.whole)
        return;
    struct map_entry *thread = map_add_u64(&labels->threads, told.ThreadId, NULL);
    thread->value = 0;
    if (!text[0])
        return;
    bool added;
    struct map_entry *set = map_add(&labels->sets, text, strlen(text), &added);
    if (added)
        set->value = selection->label && matches(text, selection->label);
    thread->value = map_index(&labels->sets, set) + 1;
}

const char *labels_text_of(const struct labels *labels, uint32_t id)
{
    return id == 0 ? "" : map_key(&labels->sets, &labels->sets.entries.items[id - 1]);
}

void labels_put_frame(const struct labels *labels, uint32_t id, const char *key, struct buf *out)
{
    const char *text = labels_text_of(labels, id);
    const char *line = key ? line_of(text, key, strlen(key)) : NULL;
    if (line)
        buf_put(out, line, strcspn(line, "\n"));
    else if (key || !text[0])
        buf_printf(out, "%s%s(none)", key ? key : "", key ? "=" : "");
    for (; !key && *text; text++)
        buf_put(out, *text == '\n' ? ", " : text, *text == '\n' ? 2 : 1);
}

void labels_release(struct labels *labels)
{
    map_release(&labels->sets);
    map_release(&labels->threads);
    buf_release(&labels->text);
}
