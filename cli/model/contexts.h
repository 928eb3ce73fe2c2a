/* The request and the async callers of each record, while one process is read. */
#pragma once

#include "cli/model/model.h"

/* As reports name what has no route. --route takes them too. */
#define ROUTE_NONE "(no route)"
#define ROUTE_UNKNOWN "(unknown)"

#define ROUTES_ADVICE "selftrace records them with the samples of an ASP.NET Core program"

enum {
    ROUTE_ID_NONE,
    ROUTE_ID_UNKNOWN,
    FIRST_ROUTE_ID,
};

/* What a weight keeps of its context. All zeros is that of a record without one. */
struct request_tag {
    uint64_t trace_id[2];
    uint64_t span_id;
    uint32_t route;
    bool is_told; /* by a Context event */
};

/* Set the first two members and zero the rest. Only the latest event is kept. */
struct contexts {
    const struct selection *selection;
    bool is_redacted;
    struct map routes; /* the value says whether --route selects it */
    struct map chains; /* of callers; an entry's index is its serial */

    bool is_pending; /* its record is still to come */
    bool applies;    /* to the event at hand */
    uint64_t thread_id, timestamp;
    struct request_tag tag;
    uint32_t kept, flags;
    uint64_t callers_serial;
    VEC(uint64_t) callers;

    VEC(uint64_t) joined;
    struct buf text;
};

/* What a struct sample_context points into. */
struct context_texts {
    char trace_id[33];
    char span_id[17];
};

void contexts_take(struct contexts *contexts, const struct nettrace_event *event);

/* Call it first for every event. */
static inline void contexts_see(struct contexts *contexts, enum event_role role,
                                const struct nettrace_event *event)
{
    contexts->applies = contexts->is_pending && event->thread_id == contexts->thread_id &&
                        event->timestamp == contexts->timestamp && role != ROLE_CONTEXT &&
                        role != ROLE_THREAD_SAMPLE && role != ROLE_CONTEXT_SWITCH;
    contexts->is_pending &= !contexts->applies;
    if (role == ROLE_CONTEXT)
        contexts_take(contexts, event);
}

/* Of the event at hand. */
static inline struct request_tag contexts_tag(const struct contexts *contexts)
{
    return contexts->applies ? contexts->tag : (struct request_tag){0};
}

/* Tells the callers of the event at hand from all others in the file. It is 0 for none. */
static inline uint64_t contexts_chain(const struct contexts *contexts)
{
    if (!contexts->applies || contexts->kept == 0)
        return 0;
    uint64_t serial = contexts->callers.count > 0 ? contexts->callers_serial + 1 : 0;
    return serial << 20 | (uint64_t)MIN(contexts->kept, UINT16_MAX) << 4 | (contexts->flags & 0xF);
}

/* Where there is a chain: the event's frames with it, as logical_stack.h describes them. */
const uint64_t *contexts_join(struct contexts *contexts, const struct nettrace_event *event,
                              size_t *count);
/* By --route and --trace-id. */
bool contexts_select(const struct contexts *contexts, const struct request_tag *tag);
const char *contexts_route_name(const struct contexts *contexts, uint32_t route);
/* All but `labels`. */
struct sample_context contexts_describe(const struct contexts *contexts,
                                        const struct request_tag *tag, struct context_texts *texts);
void contexts_release(struct contexts *contexts);

static inline const char *sample_route_name(const struct sample_context *context)
{
    return context->route ? context->route : context->is_unknown ? ROUTE_UNKNOWN : ROUTE_NONE;
}

/* Whether a glob of --route, or of a rule, stands for what sample_route_name gives. */
bool route_matches(const char *glob, const char *name);
/* Whether the view's records were given their requests, if they had any. */
bool model_view_has_routes(const struct model *model, enum view view);
/* Fails where the model is selected or split by what the view's records lack. */
bool model_check_routes_of_view(struct model *model, enum view view, struct error *error);
/* Ends the loading. Fails where --route or --trace-id cannot select, or select nothing. */
bool model_check_routes(struct model *model, const char *path, const struct selection *selection,
                        struct error *error);
