/* One question about a target, which a child answers, since it needs the DAC: see guard.h. */
#pragma once

#include <stdio.h>

#include "cli/base/sheet.h"
#include "cli/dump/heap.h"

#define DAC_OPTION                                                                                 \
    {                                                                                              \
        {"--dac"}, OPTION_TEXT, "PATH",                                                            \
            "For a dump whose runtime is not installed: its libmscordaccore.so, or that one's "    \
            "folder. It is code, so name only one that you trust."                                 \
    }

struct dump_question {
    const char *dac; /* what --dac named, or NULL */
    /* In the child. Only what it writes or prints outlasts it. */
    bool (*answer)(struct dump_process *process, void *context, FILE *out, struct error *error);
    /* In the command, meanwhile; or NULL. False where the answer is not whole. */
    bool (*take)(void *context, FILE *in);
    void *context;
};

bool dump_examine(const struct dump_target *target, const struct dump_question *question,
                  struct error *error);
/* For an answer: ends and prints a sheet, and says what may be missing from it. */
void dump_sheet_print(struct sheet *sheet, const struct dump_heap *heap);
/* The error names the file. */
bool dump_examine_file(const char *path, const struct dump_question *question, struct error *error);
