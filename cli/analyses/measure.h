/* What a rule of findings.c measured. A rule gives none where the trace holds too little to judge.
 */
#pragma once

#include <stdio.h>

#include "cli/analyses/findings.h"

struct measure {
    double value;
    bool severe;      /* for a reason other than its value */
    bool blames_none; /* so no profile would name a method either */
    char text[sizeof((struct finding *)NULL)->text];
    const char *method;             /* the first that is blamed stays */
    const struct breakdown *blamed; /* in which that weighs most; only to be compared */
    struct heaviest_line line;      /* of that method */
    const char *route;              /* these three: as in struct finding */
    const char *memory;
    const char *target;
};

typedef bool measure_fn(const struct model *model, const struct process_analysis *process,
                        struct measure *measure);

#define SAY(measure, ...) (snprintf((measure)->text, sizeof(measure)->text, __VA_ARGS__), true)
