#include <inttypes.h>

#include "lib/base/ascii.h"
#include "lib/base/file.h"
#include "lib/base/utf16.h"
#include "lib/control/stacks_summary.h"
#include "lib/events/selftrace_events.h"

#define RUNTIME_MODULE "libcoreclr.so"

enum {
    LINE_WIDTH = 80,
    SHOWN_REPEATS = 3
};

void stacks_plain_name(const struct stacks_function *function, struct buf *out)
{
    const char *module = file_base_name(function->module);
    size_t size = strlen(module);
    if (function->kind == STACKS_FRAME_MANAGED && size > 4 && !strcmp(module + size - 4, ".dll"))
        size -= 4;
    if (size > 0)
        buf_printf(out, "%.*s!", (int)size, module);
    if (*function->type_name)
        buf_printf(out, "%s.", function->type_name);
    if (*function->name)
        buf_put_text(out, function->name);
    else
        buf_printf(out, "0x%" PRIx64, function->file_address);
}

/* A terminal acts on control characters, and on those that turn the direction of text. */
static void put_harmless(struct buf *out, const char *text)
{
    while (*text) {
        const char *start = text;
        uint32_t code = utf8_next(&text);
        if (code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
            (code >= 0x2066 && code <= 0x2069) || code == 0xfffd)
            buf_put_u8(out, '?');
        else
            buf_put(out, start, (size_t)(text - start));
    }
}

static void put_thread(const struct stacks_thread *thread, struct buf *out)
{
    buf_printf(out, "%" PRIu32 " \"", thread->id);
    put_harmless(out, thread->name);
    buf_put_u8(out, '"');
}

static bool is_part_of_lock(const struct stacks_function *function)
{
    static const char *const modules[] = {"libc.",
                                          "libc-",
                                          "libpthread",
                                          "ld-musl",
                                          RUNTIME_MODULE,
                                          "libSystem.Native",
                                          "System.Private.CoreLib"};
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (has_prefix(file_base_name(function->module), modules[i]))
            return true;
    return !*function->name || function->kind == STACKS_FRAME_MARKER;
}

/* A pool's threads all have one name, so it is the function that tells them apart. */
static void put_waiter(const struct stacks *stacks, const struct stacks_thread *thread,
                       stacks_name_fn *name, struct buf *out)
{
    for (uint32_t i = 0; i < thread->frame_count; i++) {
        const struct stacks_function *function =
            &stacks->functions.items[stacks->frames.items[thread->first_frame + i]];
        if (is_part_of_lock(function))
            continue;
        SCOPED(buf) text = {0};
        name(function, &text);
        buf_put_text(out, "    at ");
        put_harmless(out, buf_text(&text));
        buf_put_u8(out, '\n');
        return;
    }
}

static void put_deadlock(const struct stacks *stacks, const struct stacks_set *cycle,
                         stacks_name_fn *name, struct buf *out)
{
    buf_put_text(out, "Deadlock:\n");
    for (size_t i = 0; i < cycle->threads.count; i++) {
        buf_put_text(out, "  ");
        put_thread(&stacks->threads.items[cycle->threads.items[i]], out);
        buf_put_text(out, " waits for a lock that ");
        put_thread(&stacks->threads.items[cycle->threads.items[(i + 1) % cycle->threads.count]],
                   out);
        buf_put_text(out, " holds\n");
        put_waiter(stacks, &stacks->threads.items[cycle->threads.items[i]], name, out);
    }
    buf_put_u8(out, '\n');
}

/* Neighbours with one name share it: 11, 12 "worker", 13 "timer". */
static void put_heading(const struct stacks *stacks, const struct stacks_set *group,
                        struct buf *out)
{
    const struct stacks_thread *first = &stacks->threads.items[group->threads.items[0]];
    size_t count = group->threads.count;
    size_t line_start = out->size;
    buf_printf(out, "%zu thread%s %s", count, count == 1 ? "" : "s",
               first->state == SELFTRACE_THREAD_GONE ? "in an unknown state"
                                                     : stacks_state_name(first->state));
    buf_put_text(out, *first->call ? " in " : "");
    put_harmless(out, first->call);
    if (first->lock_holder)
        buf_printf(out, ", on a lock that %" PRIu32 " holds", first->lock_holder);
    for (size_t i = 0; i < count; i++) {
        const struct stacks_thread *thread = &stacks->threads.items[group->threads.items[i]];
        bool ends_name =
            i + 1 == count ||
            strcmp(thread->name, stacks->threads.items[group->threads.items[i + 1]].name) != 0;
        buf_put_u8(out, i == 0 ? ':' : ',');
        if (out->size - line_start + 9 + (ends_name ? strlen(thread->name) + 3 : 0) > LINE_WIDTH) {
            line_start = out->size + 1;
            buf_put_text(out, "\n ");
        }
        buf_put_u8(out, ' ');
        if (ends_name)
            put_thread(thread, out);
        else
            buf_printf(out, "%" PRIu32, thread->id);
    }
    buf_put_u8(out, '\n');
}

/* The runtime ships without symbols, and its addresses would crowd out the program's frames. */
static uint32_t count_nameless_runtime_frames(const struct stacks *stacks, const uint32_t *frames,
                                              uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct stacks_function *function = &stacks->functions.items[frames[i]];
        if (*function->name || strcmp(file_base_name(function->module), RUNTIME_MODULE) != 0)
            return i;
    }
    return count;
}

static void put_frames(const struct stacks *stacks, const struct stacks_thread *thread,
                       stacks_name_fn *name, struct buf *out)
{
    SCOPED(buf) text = {0};
    if (thread->frame_count == 0)
        buf_put_text(out, "    [no stack]\n");
    for (uint32_t i = 0, repeats; i < thread->frame_count; i += repeats) {
        const uint32_t *frame = &stacks->frames.items[thread->first_frame + i];
        repeats = count_nameless_runtime_frames(stacks, frame, thread->frame_count - i);
        if (repeats > 1) {
            buf_printf(out, "    " RUNTIME_MODULE "![%" PRIu32 " frames without names]\n", repeats);
            continue;
        }
        for (repeats = 1; i + repeats < thread->frame_count && frame[repeats] == *frame;)
            repeats++;
        buf_clear(&text);
        name(&stacks->functions.items[*frame], &text);
        buf_put_text(out, "    ");
        put_harmless(out, buf_text(&text));
        if (repeats > SHOWN_REPEATS)
            buf_printf(out, "  (%" PRIu32 " times)", repeats);
        else
            repeats = 1;
        buf_put_u8(out, '\n');
    }
}

void stacks_print(const struct stacks *stacks, stacks_name_fn *name, struct buf *out)
{
    SCOPED(stacks_summary) summary = {0};
    if (stacks_summary_init(&summary, stacks)) {
        VEC_FOREACH (cycle, &summary.deadlocks)
            put_deadlock(stacks, cycle, name, out);
        VEC_FOREACH (group, &summary.groups) {
            buf_put_text(out, group == summary.groups.items ? "" : "\n");
            put_heading(stacks, group, out);
            put_frames(stacks, &stacks->threads.items[group->threads.items[0]], name, out);
        }
    } else {
        out->failed = true;
    }
    if (stacks->shortfall && *stacks->shortfall) {
        buf_put_text(out, "\nNote: ");
        put_harmless(out, stacks->shortfall);
        buf_put_u8(out, '\n');
    }
}
