/* What one process's events say about its code, and from that the name of each address. */
#pragma once

#include <stdio.h>

#include "cli/symbols/build_ids.h"
#include "cli/symbols/debug_files.h"
#include "cli/symbols/functions.h"
#include "cli/symbols/places.h"
#include "cli/symbols/ranges.h"
#include "lib/base/map.h"
#include "lib/events/known_events.h"
#include "lib/nettrace/event.h"

#define UNKNOWN_MODULE "[unknown]"

/* Set the first two members, and zero the rest for an empty one. */
struct symbols {
    struct build_ids *build_ids;
    struct debug_files *debug_files;
    /* Or NULL: the events' own plain file. A rundown's names stay there until a stack needs one. */
    FILE *file;
    bool with_signatures;
    /* An address has one name throughout, as in the agent's traces, whose chunks each repeat it. */
    bool timeless;

    struct ranges methods;
    struct ranges functions; /* native ones */
    struct ranges mappings;
    struct places places;
    struct map modules; /* a managed module's id to its name */
    struct map names;   /* a name's index is its id */
    struct map seen;
    struct map unloaded; /* the starts of methods, where there is a `file` */
    struct buf text;
};

/* An event of another role, or a malformed one, is ignored. */
void symbols_take_event(struct symbols *symbols, enum event_role role,
                        const struct nettrace_event *event);
/* Call it after the last event and before the first name. */
void symbols_index(struct symbols *symbols);
/* Appends `module!name`. Sets `*by_time` if another time might give another name. */
enum code_origin symbols_put_name(const struct symbols *symbols, uint64_t address, uint64_t time,
                                  struct buf *out, bool *by_time);
/* Of a native address: false unless its file has a build id. Sets the file's own address for it. */
bool symbols_find_file(const struct symbols *symbols, uint64_t *address, const char **build_id,
                       const char **path);
void symbols_release(struct symbols *symbols);
