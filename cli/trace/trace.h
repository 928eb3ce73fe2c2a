/* What a TRACE operand names: the runs in it, and each run's files. */
#pragma once

#include <time.h>

#include "lib/base/buf.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"
#include "lib/nettrace/chunk_name.h"

struct trace_file {
    char *path;
    struct chunk_name name; /* all zeros for a file that is not named as a chunk */
    struct timespec written;
    bool is_regular; /* a pipe can be read only once */
};

/* What one process recorded: its chunks in order, or one file from any writer. */
struct trace_run {
    const struct trace_file *files;
    size_t file_count;
    bool in_folder;      /* so these are all the chunks that it has left */
    bool redacted;       /* its events are made safe to share as they are read */
    struct buf appendix; /* a nettrace stream, or nothing, that is read as one more file */
};

struct trace {
    char *path; /* the file or the folder */
    bool is_folder;
    bool process_picked; /* by trace_keep_process */
    VEC(struct trace_file) files;
    VEC(struct trace_run) runs; /* the oldest first, to the second */
};

/* Takes a file as one run, or lists a folder's runs, which may be none. Release it either way. */
bool trace_open(struct trace *trace, const char *path, struct error *error);
/* Keeps the runs with this PID, program or run id. */
void trace_keep_process(struct trace *trace, const char *process);
void trace_keep_newest(struct trace *trace);
/* The path of the newest snapshot under a folder, which the caller frees, or NULL. */
char *trace_newest_snapshot(const struct trace *trace);
void trace_release(struct trace *trace);
