/* Which part of a trace is read and how it is named: the flags of report, convert and diff. */
#pragma once

#include "cli/base/options.h"

enum split {
    SPLIT_NONE,
    SPLIT_PROCESS, /* each stack gets the root `process!NAME (PID)` */
    SPLIT_THREAD,  /* that, and under it `thread!NAME (ID)` */
    SPLIT_LABEL,   /* each stack gets the root `label!KEY=VALUE` */
    SPLIT_ROUTE,   /* each stack gets the root `route!GET /api/orders/{id}` */
};

/* All zeros is the whole trace. */
struct selection {
    uint64_t from_ns; /* since the start of the trace's first run */
    uint64_t to_ns;   /* exclusive; 0 is the end */
    const char *process;
    const char *thread; /* an id, or a glob on the name */
    const char *label;  /* KEY=VALUE, with `*` in the value for any text */
    const char *route;  /* a glob */
    const char *trace_id;
    uint64_t trace_id_numbers[2];
    bool of_requests;  /* the caller selects requests by those two, and judges whether any is */
    bool of_events;    /* those two select events too, and not only samples */
    bool may_be_empty; /* it is no error if they select no sample */
    enum split split;
    const char *split_key; /* the one label that SPLIT_LABEL goes by, or NULL for all */
    bool idle;             /* the wall view keeps threads that are parked */
    bool lines;            /* a function's name ends in its file and line */
    const char *root;      /* see struct debug_files */
    const char *my_code;   /* globs on the names of modules, between commas */
    const char *symbols;
    const char *debuginfod;
    const char *symbol_server;
};

enum {
    SELECTION_FROM,
    SELECTION_TO,
    SELECTION_PROCESS,
    SELECTION_THREAD,
    SELECTION_LABEL,
    SELECTION_ROUTE,
    SELECTION_TRACE_ID,
    SELECTION_SPLIT,
    SELECTION_IDLE,
    SELECTION_PHYSICAL,
    SELECTION_LINES,
    SELECTION_MY_CODE,
    SELECTION_SYMBOLS,
    SELECTION_SYMBOL_SERVER,
    SELECTION_DEBUGINFOD,
    SELECTION_OPTION_COUNT,
};

#define PHYSICAL_HELP "Stacks as they were on the thread, with nothing added and nothing folded."
#define MY_CODE_OPTION                                                                             \
    {                                                                                              \
        .names = {"--my-code"}, .kind = OPTION_TEXT, .value_name = "GLOB",                         \
        .help = "The modules that are your own code, between commas, in place of what deps.json "  \
                "tells."                                                                           \
    }

/* The entries of a command's options from the index `first`, which is best its last. */
#define SELECTION_OPTIONS(first)                                                                   \
    [first] = {.names = {"--from"},                                                                \
               .kind = OPTION_TEXT,                                                                \
               .value_name = "TIME",                                                               \
               .help = "Leave out what came before this time since the start: 2.5, 500ms, 3m."},   \
    {.names = {"--to"},                                                                            \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "TIME",                                                                         \
     .help = "Leave out what came after this time."},                                              \
    {.names = {"-p", "--process"},                                                                 \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "PID|NAME",                                                                     \
     .help = "Only the processes with this PID, program name or run id."},                         \
    {.names = {"--thread"},                                                                        \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "ID|NAME",                                                                      \
     .help = "Only the threads with this id or name; * stands for any text."},                     \
    {.names = {"--label"},                                                                         \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "KEY=VALUE",                                                                    \
     .help = "Only the samples that the program gave this label; * stands for any text."},         \
    {.names = {"--route"},                                                                         \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "GLOB",                                                                         \
     .help = "Only the work for this route: 'GET /api/orders/{id}', or '/api/*'."},                \
    {.names = {"--trace-id"},                                                                      \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "ID",                                                                           \
     .help = "Only the work for the request with this W3C trace id."},                             \
    {.names = {"--split"},                                                                         \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "BY",                                                                           \
     .help = "Keep stacks apart under a root frame each: by process, thread, route, label or "     \
             "label:KEY."},                                                                        \
    {.names = {"--idle"}, .help = "In thread time, keep the threads that wait for work."},         \
    {.names = {"--physical"}, .help = PHYSICAL_HELP},                                              \
    {.names = {"--lines"},                                                                         \
     .help = "Keep a function's lines apart: a frame is module!name File.cs:42."},                 \
    MY_CODE_OPTION,                                                                                \
    {.names = {"--symbols"},                                                                       \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "DIR",                                                                          \
     .help = "Folders, between colons, with PDBs, native debug files and source files."},          \
    {.names = {"--symbol-server"},                                                                 \
     .kind = OPTION_TEXT,                                                                          \
     .value_name = "URL",                                                                          \
     .help = "Ask this server, laid out as Microsoft's, for the names of the runtime's code."},    \
    {                                                                                              \
        .names = {"--debuginfod"}, .kind = OPTION_TEXT, .value_name = "URL",                       \
        .help = "Ask this server for the names of stripped native code."                           \
    }

/* `flags` is &arguments->options[first]. A failure is bad usage. Points into the arguments. */
bool selection_read(struct selection *selection, const struct option_value *flags,
                    struct error *error);

static inline bool selection_is_by_request(const struct selection *selection)
{
    return selection->route || selection->trace_id;
}

/* A late event can be older than the trace's start, and belongs to the trace all the same. */
static inline bool selection_has_time(const struct selection *selection, int64_t ns)
{
    return (selection->from_ns == 0 || ns >= (int64_t)selection->from_ns) &&
           (selection->to_ns == 0 || ns < (int64_t)selection->to_ns);
}
