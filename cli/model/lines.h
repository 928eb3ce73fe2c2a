/* The lines of the model's locations. */
#pragma once

#include "cli/model/model.h"
#include "cli/symbols/debug_files.h"

/* Sets the location's file and line. Look a line up only where `stacks.detail.with_lines` is set.
 */
void model_set_line(struct model *model, struct location *location, struct source_line line);
void model_set_managed_line(struct model *model, struct location *location,
                            struct debug_files *files, const struct managed_place *place);
/* A place in that file, which leads to its PDB; or NULL. */
const struct managed_place *model_file_place(const struct model *model, uint32_t file);
/* Where the flags say to look. Its warnings are the model's. */
struct debug_files model_debug_files(struct model *model, const struct selection *selection);
/* In hex, or "". */
const char *model_file_checksum(const struct model *model, uint32_t file);
/* Appends `File.cs:42`. */
void model_put_line(const struct model *model, uint32_t file, uint32_t line, struct buf *out);

/* Sets `bit` in the value of each module's name that has a line in some stack. */
void model_mark_modules_with_lines(const struct model *model, struct map *modules, unsigned bit);

/* The parts that model_load has in this: before the runs, for each stack, and after the runs. */
void model_prepare_lines(struct model *model, const struct model_options *options);
void model_name_lines(struct model *model, struct location *locations, size_t count);
void model_write_lines(const struct model *model, const struct source_lines *lines,
                       struct buf *out);

/* Whether it can be read once more, and may be the agent's, of a format that has places. */
bool run_may_have_places(const struct trace_run *run);
/* Gives each run, as its appendix, the lines that are found for it and that it lacks. */
void trace_add_lines(struct trace *trace, const struct selection *selection);

struct heaviest_line {
    uint32_t file; /* 0 for a function that has no line in those stacks */
    uint32_t line;
    uint64_t weight;
    size_t last_stack;
};

/* Each function's heaviest line among some stacks. All zeros is an empty one. */
struct heaviest_lines {
    VEC(struct heaviest_line) by_function; /* as long as the model's, once a stack is added */
    struct map weights;
    size_t stack_count;
};

/* Of a recursive function, the innermost frame counts. */
void heaviest_lines_add(struct heaviest_lines *lines, const struct model *model, size_t stack,
                        uint64_t weight);
struct heaviest_line heaviest_lines_of(const struct heaviest_lines *lines, size_t function);
void heaviest_lines_release(struct heaviest_lines *lines);
