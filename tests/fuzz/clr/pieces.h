/*
 * A runtime's memory as bytes: the address of its image, and then pieces, each with its address
 * and a 16-bit size. An empty piece is an address to look up.
 */
#pragma once

#include <stdlib.h>

#include "lib/base/cursor.h"
#include "lib/clr/activity.h"
#include "lib/clr/code.h"
#include "lib/clr/entry_points.h"
#include "lib/clr/members.h"
#include "lib/clr/method.h"
#include "lib/clr/monitor.h"
#include "lib/clr/object.h"

static bool pieces_read(void *context, uint64_t address, void *to, size_t size)
{
    for (struct cursor rest = *(struct cursor *)context; rest.left > 0;) {
        uint64_t offset = address - cursor_u64(&rest);
        struct cursor piece = cursor_split(&rest, cursor_u16(&rest));
        if (offset < piece.left && size <= piece.left - offset) {
            memcpy(to, piece.at + offset, size);
            return true;
        }
    }
    return false;
}

/* Takes the address for that of a type, and of a string. */
static void pieces_read_object(const struct clr *clr, uint64_t address)
{
    struct clr_member member;
    SCOPED(buf) text = {0};
    clr_member_find(&member, clr, &(struct clr_reader){.target = clr->target}, address, "_name");
    clr_string_put(&(struct clr_reader){.target = clr->target}, address, UINT8_MAX, &text);
    clr_monitor_put_type(clr, address, address + CLR_OBJECT_HEADER, &text);
}

/* Takes it for a task, a request, a thread, a state machine's type and a frame. */
static void pieces_read_context(const struct clr *clr, uint64_t address)
{
    struct clr_scene scene = {clr, clr->target, calloc(1, sizeof *scene.cast), false};
    struct clr_frame frame = {address, address + 64, address, address + 128};
    struct clr_activity activity;
    struct error error;
    uint16_t route[64];
    uint64_t found;
    for (int round = 0; scene.cast && round < 2; round++) {
        struct clr_chain chain = clr_chain_after(&scene, address);
        for (struct clr_awaiter awaiter; clr_chain_next(&chain, &scene, &awaiter);)
            continue;
        clr_request_route(&scene, address, route, &(size_t){COUNT_OF(route)});
        clr_thread_activity(&scene, clr_thread_find(&scene, 1, true) | address, &activity);
        clr_activity_is_request(&scene, &activity, &found);
        clr_machine_method(clr, clr_shape_of_code(&scene, address).type);
        clr_frame_box(&scene, &frame, &found);
        clr_frame_request(&scene, &frame);
        clr_frame_continuation(&scene, &frame, &found);
        clr_cast_learn(scene.cast, clr, &error);
    }
    free(scene.cast);
}

static void pieces_name_entry_points(const struct clr_target *target, uint64_t base)
{
    SCOPED(clr_entry_points) points = {0};
    SCOPED(buf) names = {0};
    clr_entry_points_read(&points, target, base);
    MAP_FOREACH (entry, &points.by_address)
        clr_entry_points_put(&points, target, *(const uint64_t *)map_key(&points.by_address, entry),
                             &names);
}

/* Writes a line for each method that is found, or else why the runtime was refused. */
static void pieces_name_methods(const uint8_t *bytes, size_t size, struct buf *out)
{
    struct cursor pieces = cursor_over(bytes, size);
    uint64_t base = cursor_u64(&pieces);
    struct clr_target target = {pieces_read, &pieces, base & 1};
    struct clr_exports exports;
    struct clr clr = {0};
    struct error error = {0};
    pieces_name_entry_points(&target, base & ~UINT64_C(1));
    if (!clr_exports_find(&exports, &target, base & ~UINT64_C(1)))
        return;
    if (clr_open(&clr, &target, exports, &error) != CLR_READY) {
        buf_put_text(out, error.message);
        return;
    }
    clr_finalizer_thread(&clr);
    clr_lock_owner(&clr, 1);
    struct clr_method method = {0};
    for (struct cursor rest = pieces; rest.left > 0;) {
        uint64_t address = cursor_u64(&rest);
        uint16_t length = cursor_u16(&rest);
        cursor_take(&rest, length);
        pieces_read_object(&clr, address);
        if (length == 0)
            pieces_read_context(&clr, address);
        uint64_t id = length == 0 ? clr_code_find(&clr, address).method : 0;
        if (id != 0 && clr_method_read(&method, &clr, id))
            buf_printf(out, "%s::%s %s\n", buf_text(&method.type), buf_text(&method.name),
                       buf_text(&method.signature));
    }
    clr_method_release(&method);
}
