/* `report` of a dump: what is wrong with the process, on one screen. */
#pragma once

#include "cli/dump/awaits.h"

#define VERDICT_DETAILS 6

struct verdict {
    struct sheet *sheet;
    const char *path, *dac;
    struct dump_process *process;
    struct dump_heap *heap; /* NULL where the dump lacks it */
    size_t finding_count;
};

struct dump_finding {
    const char *id;
    bool is_severe;
    const char *text;
    struct {
        const char *label, *text;
    } details[VERDICT_DETAILS];
    const char *route;
    const struct dump_place *blame; /* or NULL */
    const char *command;            /* the words before the dump's path */
    const char *words[8];           /* and those after it */
};

/* Prints it on stdout, from a child. `dac` may be NULL. */
bool verdict_print(const char *path, const char *dac, struct sheet *sheet, struct error *error);

/* The rest is for this folder. */

void verdict_put(struct verdict *verdict, const struct dump_finding *finding);
/* The start of a managed string, with its secrets masked. */
const char *verdict_text(struct verdict *verdict, uint64_t string, size_t width);

void verdict_judge_crash(struct verdict *verdict);
void verdict_judge_locks(struct verdict *verdict);
void verdict_judge_finalizer(struct verdict *verdict);

struct heap_graph;
struct heap_census;
void verdict_judge_memory(struct verdict *verdict, const struct heap_graph *graph,
                          const struct heap_census *census);
