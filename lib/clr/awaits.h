/*
 * Who awaits a task, and for which request. The program may be running: each object's type is
 * checked before its fields are believed. All is async-signal-safe, as in cast.h.
 */
#pragma once

#include "lib/clr/cast.h"

#define CLR_STATE_UNKNOWN INT32_MIN
/* Of a Continuation, and its ResumeInfo. */
#define CLR_CONTINUATION_NEXT 8
#define CLR_CONTINUATION_RESUME 16
#define CLR_CONTINUATION_DATA 32
#define CLR_RESUME_ADDRESS 8

enum clr_finding {
    CLR_ABSENT,
    CLR_FOUND,
    CLR_UNREAD,
};

struct clr_awaiter {
    uint64_t machine; /* its type, for clr_machine_method; or 0 for a runtime-async method */
    uint64_t address; /* in the code of the latter */
    int32_t state;
};

enum clr_chain_end {
    CLR_END_OPEN, /* nobody awaits the last one, though a caller may be about to */
    CLR_END_CUT,  /* there is more, which is not known */
    CLR_END_WAITER,
    CLR_END_SERVICE,
    CLR_END_SERVER,
};

/* It starts as all zeros, but for `next` or what clr_chain_after gives. */
struct clr_chain {
    uint64_t next;         /* the object to look at: a box is its own first awaiter */
    uint64_t continuation; /* those of runtime-async methods come before it */
    uint64_t request;      /* once the server is reached */
    uint32_t hops;
    enum clr_chain_end end;
};

/* The chain of those who await `task`. */
struct clr_chain clr_chain_after(struct clr_scene *scene, uint64_t task);
bool clr_chain_next(struct clr_chain *chain, struct clr_scene *scene, struct clr_awaiter *awaiter);
/* As "GET /api/orders/{id}", in UTF-16. `count` is the room, and then the length. */
enum clr_finding clr_request_route(struct clr_scene *scene, uint64_t request, uint16_t *units,
                                   size_t *count);

/*
 * The server's own count. It rises only while a session has the EventSource of ASP.NET Core's
 * hosting, at any level. False until a reader has met it: see wants_tally.
 */
bool clr_requests_begun(struct clr_scene *scene, uint64_t *count);

/* A frame of a thread that stands still. It spans from `low` up to `high`. */
struct clr_frame {
    uint64_t address; /* inside its instruction */
    uint64_t pointer;
    uint64_t low;
    uint64_t high;
};

/* The box whose MoveNext the frame is. Absent for another method, or one that has not yet waited.
 */
enum clr_finding clr_frame_box(struct clr_scene *scene, const struct clr_frame *frame,
                               uint64_t *box);
/* For a method of a task, and for Kestrel's loop. 0 where it is not known. */
uint64_t clr_frame_task(struct clr_scene *scene, const struct clr_frame *frame);
uint64_t clr_frame_request(struct clr_scene *scene, const struct clr_frame *frame);
/* For the innermost dispatcher of runtime-async methods: the one that it resumes next, or 0. */
bool clr_frame_continuation(struct clr_scene *scene, const struct clr_frame *frame,
                            uint64_t *continuation);

/* Its landmark, with the role of that one's type, and the slot of `this`. */
struct clr_shape clr_shape_of_code(struct clr_scene *scene, uint64_t address);
