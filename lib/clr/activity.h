/* The runtime's threads, and the Activity of each. Async-signal-safe, as in cast.h. */
#pragma once

#include "lib/clr/awaits.h"

struct clr_activity {
    uint64_t trace_id[2]; /* the high half first; 0 where its ids are not W3C's */
    uint64_t span_id;
    uint64_t object;
};

/*
 * The runtime's thread with the OS's id, or 0. One that it has lacked is sought ever more seldom,
 * unless it `is_expected`.
 */
uint64_t clr_thread_find(struct clr_scene *scene, uint32_t os_id, bool is_expected);
/* Whether a collection may be moving objects. */
bool clr_is_collecting(struct clr_scene *scene);
/* Whether a collection must wait for the thread, which is not the one that runs it. */
bool clr_thread_holds_heap(struct clr_scene *scene, uint64_t thread);
enum clr_finding clr_thread_activity(struct clr_scene *scene, uint64_t thread,
                                     struct clr_activity *activity);
/* Whether it is the one that ASP.NET Core starts for a request, or lies within that. `span_id` is
 * then that one's, if it can be read. */
bool clr_activity_is_request(struct clr_scene *scene, const struct clr_activity *activity,
                             uint64_t *span_id);
