/* What is wrong with the traced processes. docs/findings.md gives each threshold. */
#pragma once

#include "cli/analyses/analyses.h"

struct finding {
    const char *id; /* such as "gc_time" */
    uint32_t pid;
    bool severe;
    double value;
    double threshold;
    const char *unit;   /* of those two, such as "percent" */
    char text[240];     /* a sentence with the figure; it holds no traced text */
    const char *method; /* `module!name`, owned by the model; NULL where no stack tells */
    uint32_t file,
        line;           /* the method's heaviest; `file` is the model's, or 0 where none is known */
    const char *memory; /* "managed" or "native" where it is about one kind, or NULL */
    const char *route;  /* owned by the analyses, like the next; or NULL */
    const char
        *target; /* the template of a query or a URL, or the native function that allocates */
    const char *report;  /* what follows `selftrace report TRACE` to learn more */
    bool names_method;   /* `method` follows that */
    const char *profile; /* where `method` is NULL, the profile that would name it, or NULL */
};

/* All zeros is an empty one. */
struct findings {
    VEC(struct finding) all; /* the worst first */
};

/* From analyses of ANALYSIS_FINDINGS. */
void findings_init(struct findings *findings, const struct analyses *analyses);
void findings_release(struct findings *findings);
/* What follows the method's name where that is shown: " File.cs:42", or "". */
const char *finding_line(const struct finding *finding, const struct model *model,
                         struct buf *room);
