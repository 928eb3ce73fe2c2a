/* A method and a line in it, named as in a trace. They last as long as the process. */
#pragma once

#include "cli/base/sheet.h"
#include "cli/dump/process.h"
#include "cli/symbols/functions.h"

struct dump_place {
    char *name; /* "module!Type.Method" */
    struct source_line source;
    struct function facts;
};

/* These are never NULL, and equal places are one. `method` is an id, whose line is not sought. */
const struct dump_place *dump_place_at(struct dump_process *process, uint64_t code);
const struct dump_place *dump_place_of_method(struct dump_process *process, uint64_t method);
/* Where a state machine of that type waits. In a negative state it has no line. */
const struct dump_place *dump_place_of_await(struct dump_process *process, uint64_t machine,
                                             int32_t state);
/* Appends " [FILE @ LINE]" for an instruction, where a PDB tells them. */
void dump_line_put(struct dump_process *process, uint64_t code, struct buf *out);
/* Whose a module is: as a deps.json beside its file says, or else by the names. */
struct function dump_classify(struct dump_process *process, const char *path, const char *name);

/* "module!Type.Method File.cs:42", until the sheet is closed. */
const char *dump_place_text(struct sheet *sheet, const struct dump_place *place);
/* For the JSON: its name under `key`, its file and its line. `place` may be NULL. */
void dump_place_list(struct sheet *sheet, const char *key, const struct dump_place *place);

typedef VEC(const struct dump_place *) dump_places;

/* Appends a thread's managed frames, innermost first. */
void dump_thread_places(struct dump_process *process, uint32_t os_id, dump_places *out);
/* The innermost one in the user's code, or NULL. */
const struct dump_place *dump_places_blame(const dump_places *places);

struct dump_thrown {
    uint64_t code, stack, method;
};

typedef VEC(struct dump_thrown) dump_thrown_list;

/* Appends the frames that an exception has passed, innermost first. */
void dump_thrown_read(struct dump_process *process, uint64_t exception, dump_thrown_list *frames);
