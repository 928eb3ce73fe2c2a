/* Rewrites events so that they hold no text but what is known to be safe: the names of code. */
#pragma once

#include "cli/trace/catalog.h"
#include "lib/base/map.h"

#define REDACTED_TEXT "[redacted]"

/* All zeros is a new one. */
struct redactor {
    struct catalog catalog;
    struct nettrace_visitor visitor;
    struct buf payload;
    struct map ids; /* of requests and calls, which become their indexes */
};

/* Call it with each file's header. */
void redactor_start_file(struct redactor *redactor, const struct nettrace_header *header);
/* Points `event` at a payload that lasts until the next call. */
void redactor_apply(struct redactor *redactor, struct nettrace_event *event);
void redactor_release(struct redactor *redactor);
