#include "lib/nettrace/threads.h"

#include <errno.h>
#include <inttypes.h>

#include "lib/nettrace/limits.h"
#include "lib/nettrace/version6.h"

/* An entry of an unknown kind has an unknown size, and so ends the row. */
static struct nettrace_thread *parse_thread(struct cursor *row, uint32_t process_id)
{
    uint64_t thread_id = 0;
    struct cursor name = {0};
    while (row->left > 0) {
        uint8_t kind = cursor_u8(row);
        if (kind == NETTRACE6_THREAD_NAME) {
            name = nettrace6_string(row);
        } else if (kind == NETTRACE6_THREAD_PROCESS_ID) {
            process_id = (uint32_t)cursor_varuint(row);
        } else if (kind == NETTRACE6_THREAD_ID) {
            thread_id = cursor_varuint(row);
        } else if (kind == NETTRACE6_THREAD_PAIR) {
            nettrace6_string(row);
            nettrace6_string(row);
        } else {
            break;
        }
    }
    struct nettrace_thread *thread = calloc(1, sizeof *thread + name.left + 1);
    if (thread) {
        thread->thread_id = thread_id;
        thread->process_id = process_id;
        thread->name_pending = name.left > 0;
        cursor_copy(&name, thread->name, name.left);
    }
    return thread;
}

bool nettrace_threads_read(struct nettrace_threads *threads, struct cursor content,
                           uint32_t usual_process_id, struct error *error)
{
    threads->current = NULL;
    while (content.left > 0) {
        if (threads->by_index.count >= NETTRACE_MAX_THREAD_ROWS)
            return error_set(error, "there are more threads than the limit of %u",
                             NETTRACE_MAX_THREAD_ROWS);
        struct cursor row = cursor_split(&content, cursor_u16(&content));
        uint64_t index = cursor_varuint(&row);
        struct nettrace_thread *thread = parse_thread(&row, usual_process_id);
        struct map_entry *entry =
            thread && !row.failed ? map_add_u64(&threads->by_index, index, NULL) : NULL;
        if (!entry) {
            free(thread);
            return row.failed ? error_set(error, "a thread runs past the end of its block")
                              : error_set_system(error, ENOMEM, "cannot keep a thread");
        }
        free(entry->pointer);
        entry->pointer = thread;
    }
    return true;
}

static void read_label(struct cursor *content, unsigned kind, struct nettrace_labels *labels)
{
    static const uint8_t sizes[] = {
        [NETTRACE6_LABEL_TRACE_ID] = 16, [NETTRACE6_LABEL_SPAN_ID] = 8,
        [NETTRACE6_LABEL_OPCODE] = 1,    [NETTRACE6_LABEL_KEYWORDS] = 8,
        [NETTRACE6_LABEL_LEVEL] = 1,     [NETTRACE6_LABEL_VERSION] = 1,
    };
    if (kind == NETTRACE6_LABEL_ACTIVITY) {
        cursor_copy(content, labels->activity_id, sizeof labels->activity_id);
    } else if (kind == NETTRACE6_LABEL_RELATED_ACTIVITY) {
        cursor_copy(content, labels->related_activity_id, sizeof labels->related_activity_id);
    } else if (kind == NETTRACE6_LABEL_TEXT) {
        nettrace6_string(content);
        nettrace6_string(content);
    } else if (kind == NETTRACE6_LABEL_NUMBER) {
        nettrace6_string(content);
        cursor_varuint(content);
    } else if (kind < COUNT_OF(sizes) && sizes[kind] > 0) {
        cursor_take(content, sizes[kind]);
    } else {
        cursor_fail(content);
    }
}

bool nettrace_threads_read_labels(struct nettrace_threads *threads, struct cursor content,
                                  struct error *error)
{
    uint32_t first_id = cursor_u32(&content);
    uint32_t count = cursor_u32(&content);
    for (uint32_t i = 0; i < count && !content.failed; i++) {
        struct nettrace_labels labels = {0};
        for (uint8_t kind = 0; !(kind & NETTRACE6_LABEL_IS_LAST) && !content.failed;) {
            kind = cursor_u8(&content);
            read_label(&content, kind & (NETTRACE6_LABEL_IS_LAST - 1U), &labels);
        }
        if (threads->labels.count >= NETTRACE_MAX_LABEL_LISTS)
            return error_set(
                error, "the lists of labels between two sequence points exceed the limit of %u",
                NETTRACE_MAX_LABEL_LISTS);
        if (!VEC_PUSH(&threads->labels, labels) ||
            !id_table_set(&threads->label_ids, first_id + i, (uint32_t)threads->labels.count - 1))
            return error_set_system(error, ENOMEM, "cannot keep a list of labels");
    }
    return !content.failed || error_set(error, "a list of labels is malformed");
}

bool nettrace_threads_describe(struct nettrace_threads *threads, uint64_t thread_index,
                               uint32_t label_id, struct nettrace_event *event, struct error *error)
{
    if (!threads->current || threads->current_index != thread_index) {
        const struct map_entry *entry = map_find_u64(&threads->by_index, thread_index);
        if (!entry)
            return error_set(error, "an event has thread %" PRIu64 ", which was not defined",
                             thread_index);
        threads->current = entry->pointer;
        threads->current_index = thread_index;
    }
    struct nettrace_thread *thread = threads->current;
    event->process_id = thread->process_id;
    event->thread_id = thread->thread_id;
    event->thread_name = thread->name_pending ? thread->name : NULL;
    thread->name_pending = false;

    static const struct nettrace_labels none;
    uint32_t index = label_id != 0 ? id_table_get(&threads->label_ids, label_id) : ID_TABLE_NONE;
    const struct nettrace_labels *labels =
        index != ID_TABLE_NONE ? &threads->labels.items[index] : &none;
    memcpy(event->activity_id, labels->activity_id, sizeof event->activity_id);
    memcpy(event->related_activity_id, labels->related_activity_id, sizeof event->activity_id);
    return true;
}

void nettrace_threads_remove(struct nettrace_threads *threads, uint64_t index)
{
    struct map_entry *entry = map_find_u64(&threads->by_index, index);
    if (entry) {
        free(entry->pointer);
        map_remove(&threads->by_index, entry);
    }
    threads->current = NULL;
}

void nettrace_threads_forget(struct nettrace_threads *threads)
{
    MAP_FOREACH (entry, &threads->by_index)
        free(entry->pointer);
    map_release(&threads->by_index);
    threads->by_index = (struct map){0};
    threads->current = NULL;
}

void nettrace_threads_forget_labels(struct nettrace_threads *threads)
{
    threads->labels.count = 0;
    id_table_clear(&threads->label_ids);
}

void nettrace_threads_release(struct nettrace_threads *threads)
{
    nettrace_threads_forget(threads);
    VEC_RELEASE(&threads->labels);
    id_table_release(&threads->label_ids);
}
