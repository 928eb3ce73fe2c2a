/* What each of the three diffs is asked, and what it tells the command. */
#pragma once

#include "cli/base/sheet.h"
#include "cli/diff/rule.h"

/* Fill in the first group, and zero the rest. */
struct diff_job {
    const char *paths[SIDE_COUNT];
    const char *dac; /* for dumps, or NULL */
    size_t rows;     /* in each list */
    VEC(struct rule) rules;

    VEC(struct gate) gates;
    struct warnings warnings;
};

bool diff_job_add_rule(struct diff_job *job, const char *text, enum diff_kind kind,
                       struct error *error);
/* A line of text for each gate, which starts with FAIL or with `passed`. */
void diff_job_put_gates(struct sheet *sheet, const struct diff_job *job, const char *passed);
void diff_job_release(struct diff_job *job);
