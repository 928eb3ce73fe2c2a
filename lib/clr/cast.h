/*
 * The framework's types that have a role in an await or a request, and where their fields are.
 *
 * Names are read once for each module, by whoever may allocate. All else follows from the runtime's
 * structures alone, so a signal handler understands a type or a method that it meets for the first
 * time. Any number of readers may run beside the one that adds modules.
 */
#pragma once

#include <stdatomic.h>

#include "lib/clr/runtime.h"

enum clr_role {
    CLR_ROLE_NONE,
    CLR_ROLE_LINK, /* a task, a delegate or a wrapper, which only leads on */
    CLR_ROLE_LIST,
    CLR_ROLE_BOX,
    CLR_ROLE_MACHINE,
    CLR_ROLE_ITERATOR,
    CLR_ROLE_SERVER,     /* the state machine of Kestrel's loop over requests */
    CLR_ROLE_SERVICE,    /* the state machine that awaits a background service */
    CLR_ROLE_WAITER,     /* a thread that blocks until a task ends */
    CLR_ROLE_DISPATCHER, /* the task of runtime-async methods */
    CLR_ROLE_CONTINUATION,
    CLR_ROLE_REQUEST,
    CLR_ROLE_ENDPOINT,
    CLR_ROLE_PATTERN,
    CLR_ROLE_THREAD,
    CLR_ROLE_FLOW,  /* an ExecutionContext */
    CLR_ROLE_TABLE, /* of many AsyncLocals */
    CLR_ROLE_ACTIVITY,
    CLR_ROLE_APPLICATION, /* these lead to the count of requests, and all else works without them */
    CLR_ROLE_DIAGNOSTICS,
    CLR_ROLE_TALLY,
    CLR_ROLE_WORKER, /* the state machine of one of Parallel.ForEachAsync's loops, optional too */
    CLR_ROLE_SOURCE, /* a TaskCompletionSource, such as those share */
};

/* The methods whose frames tell whose work their callees do. */
enum clr_landmark {
    CLR_LANDMARK_NONE,
    CLR_LANDMARK_FLOW,       /* runs a callback in an ExecutionContext, which may resume a method */
    CLR_LANDMARK_TASK,       /* runs a task's delegate */
    CLR_LANDMARK_SERVER,     /* Kestrel's loop over a connection's requests */
    CLR_LANDMARK_DISPATCHER, /* resumes runtime-async methods */
    CLR_LANDMARK_KINDS,
};

/* The table in cast.c says what each is for a role. */
enum clr_slot {
    CLR_NEXT,
    CLR_SECOND,
    CLR_THIRD,
    CLR_FOURTH,
    CLR_SLOTS
};

enum {
    CLR_MAX_PARTS = 64,
    CLR_SEEN_MODULES = 2048,
    CLR_WANTED_MODULES = 32,
    CLR_MEMOS = 4096,
};

struct clr_part {
    uint64_t module;
    uint32_t row;
    uint32_t fields[CLR_SLOTS]; /* rows, or 0 */
    uint32_t methods[2];        /* rows of landmarks, or 0 */
    uint8_t role;
    uint8_t landmark;
};

/* What is known of a type, with its bases; or of a return address. */
struct clr_shape {
    uint64_t type;          /* of a box, its state machine's; of an address, its method's */
    uint16_t at[CLR_SLOTS]; /* from an object's or a structure's start */
    uint8_t role;
    uint8_t traits;
    uint8_t landmark;
};

/* All zeros is an empty one. */
struct clr_cast {
    struct clr_part parts[CLR_MAX_PARTS];
    _Atomic uint32_t part_count;
    atomic_bool has_server;
    /* While this is set, readers leave the object for clr_requests_begun where they meet it. */
    atomic_bool wants_tally;
    _Atomic uint64_t tally;
    _Atomic uint64_t wanted[CLR_WANTED_MODULES];
    _Atomic uint64_t seen[CLR_SEEN_MODULES];
    /* Readers write these. One that two wrote at once fails its check. Nothing here can unload. */
    struct clr_memo {
        _Atomic uint64_t check;
        _Atomic uint64_t words[3];
    } memos[CLR_MEMOS];
};

/* One reader's view. All that takes it is async-signal-safe, if the target is. */
struct clr_scene {
    const struct clr *clr;
    const struct clr_target *target;
    struct clr_cast *cast;
    bool is_unsure; /* it met a module that is yet to be added; ask again after that */
};

/* Adds the modules that scenes have met. False where one is not as this code expects. */
bool clr_cast_learn(struct clr_cast *cast, const struct clr *clr, struct error *error);
/* Of a method, by the names that the runtime's events have. */
enum clr_landmark clr_landmark_named(const char *type, const char *method);
/* The id of a state machine's MoveNext, or 0. */
uint64_t clr_machine_method(const struct clr *clr, uint64_t machine);
/* True also for a few types that cannot be. */
bool clr_type_may_unload(const struct clr *clr, struct clr_reader *reader, uint64_t type);
/* A star ends a pattern, and stands for any end. */
bool clr_name_fits(const char *name, const char *pattern);

/* The rest is for this folder. */

enum clr_memo_kind {
    CLR_MEMO_TYPE,
    CLR_MEMO_MACHINE,
    CLR_MEMO_ADDRESS,
    CLR_MEMO_THREAD,
};

bool clr_recall(const struct clr_scene *scene, enum clr_memo_kind kind, uint64_t key,
                struct clr_shape *shape);
void clr_remember(struct clr_scene *scene, enum clr_memo_kind kind, uint64_t key,
                  struct clr_shape shape);
/* The place of a module among those seen, or else a free one; NULL without room. */
_Atomic uint64_t *clr_cast_seen(struct clr_cast *cast, uint64_t module);
const struct clr_part *clr_part_of(struct clr_scene *scene, uint64_t type);

/* These take any address. What is no such thing has no role. */
struct clr_shape clr_shape_of_type(struct clr_scene *scene, uint64_t type);
struct clr_shape clr_shape_of(struct clr_scene *scene, uint64_t object);
/* Its slots are the state, the builder, and an iterator's promise or a server's request and
 * application. */
struct clr_shape clr_shape_of_machine(struct clr_scene *scene, uint64_t type);
#define CLR_TRAIT_CLASS 1 /* the state machine is an object of its own */
#define CLR_TRAIT_POOLED 2
/* A ManualResetValueTaskSourceCore starts with its callback, and then has that one's argument. */
#define CLR_SOURCE_AWAITER 8

/* Of the state machine of Kestrel's loop. */
uint64_t clr_server_request(struct clr_scene *scene, uint64_t machine, struct clr_shape fields);

/* The type that declares a method, and the method's row. */
uint64_t clr_method_owner(const struct clr *clr, struct clr_reader *reader, uint64_t id,
                          uint32_t *row);
/* 0 where it cannot be read. */
uint64_t clr_peek(struct clr_scene *scene, uint64_t address, size_t size);

static inline uint64_t clr_slot(struct clr_scene *scene, uint64_t object, struct clr_shape shape,
                                enum clr_slot slot)
{
    return clr_peek(scene, object + shape.at[slot], sizeof object);
}
