#include "cli/trace/trace.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/trace/run_info.h"
#include "lib/base/file.h"
#include "lib/base/program_name.h"

static int compare_runs(const struct chunk_name *a, const struct chunk_name *b)
{
    int order = strcmp(a->time, b->time);
    if (order == 0)
        order = ORDER_OF(a->process_id, b->process_id);
    if (order == 0)
        order = ORDER_OF(a->random, b->random);
    return order ? order : strcmp(a->program, b->program);
}

static int compare_files(const void *left, const void *right)
{
    const struct chunk_name *a = &((const struct trace_file *)left)->name;
    const struct chunk_name *b = &((const struct trace_file *)right)->name;
    int order = compare_runs(a, b);
    if (order == 0)
        order = ORDER_OF(a->sequence, b->sequence);
    return order ? order : ORDER_OF(a->open, b->open);
}

/* Takes over `path`. */
static void add_file(struct trace *trace, char *path, const struct stat *status)
{
    struct trace_file file = {
        .path = path, .written = status->st_mtim, .is_regular = S_ISREG(status->st_mode)};
    if (!chunk_name_parse(&file.name, file_base_name(path)))
        file.name = (struct chunk_name){0};
    VEC_PUSH(&trace->files, file);
}

/* A chunk that is closed while the folder is listed is found under its new name. */
static bool stat_chunk(DIR *folder, struct chunk_name *name, char *text, struct stat *status)
{
    chunk_name_format(name, text);
    if (fstatat(dirfd(folder), text, status, 0) == 0)
        return S_ISREG(status->st_mode);
    if (!name->open)
        return false;
    name->open = false;
    return stat_chunk(folder, name, text, status);
}

static bool list_folder(struct trace *trace, struct error *error)
{
    DIR *folder = opendir(trace->path);
    if (!folder)
        return error_set_system(error, errno, "cannot list %s", trace->path);
    const char *slash = trace->path[strlen(trace->path) - 1] == '/' ? "" : "/";
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct chunk_name name;
        char text[CHUNK_NAME_SIZE];
        struct stat status;
        if (!chunk_name_parse(&name, entry->d_name) || !stat_chunk(folder, &name, text, &status))
            continue;
        add_file(trace, text_format("%s%s%s", trace->path, slash, text), &status);
    }
    closedir(folder);
    return true;
}

/* Sorts the files, and keeps only the closed form of a chunk that is there in both. */
static void order_files(struct trace *trace)
{
    struct trace_file *files = trace->files.items;
    if (trace->files.count < 2)
        return;
    qsort(files, trace->files.count, sizeof *files, compare_files);
    size_t kept = 1;
    for (size_t i = 1; i < trace->files.count; i++) {
        const struct chunk_name *last = &files[kept - 1].name;
        if (compare_runs(last, &files[i].name) == 0 && last->sequence == files[i].name.sequence)
            free(files[i].path);
        else
            files[kept++] = files[i];
    }
    trace->files.count = kept;
}

static void group_runs(struct trace *trace)
{
    VEC_FOREACH (file, &trace->files) {
        if (trace->runs.count == 0 || compare_runs(&file[-1].name, &file->name) != 0)
            VEC_PUSH(&trace->runs,
                     (struct trace_run){.files = file, .in_folder = trace->is_folder});
        trace->runs.items[trace->runs.count - 1].file_count++;
    }
}

bool trace_open(struct trace *trace, const char *path, struct error *error)
{
    *trace = (struct trace){.path = strdup(path)};
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set_system(error, errno, "cannot open %s", path);
    trace->is_folder = S_ISDIR(status.st_mode);
    if (!trace->is_folder)
        add_file(trace, strdup(path), &status);
    else if (!list_folder(trace, error))
        return false;
    order_files(trace); /* NOLINT(clang-analyzer-unix.Malloc): trace->files owns the copy */
    group_runs(trace);
    return true;
}

/* A file's name has lost some characters of the program's, and its end, so the file is asked. */
static bool is_of_program(const struct trace_run *run, const char *typed)
{
    struct run_info info;
    struct error ignored;
    if (run->files[0].is_regular && run_info_read(&info, run, &ignored) && info.program[0])
        return run_info_is_named(&info, typed);
    struct chunk_name as_a_file;
    chunk_name_init(&as_a_file, typed, 0, 0, 0);
    return program_is_named(run->files[0].name.program, as_a_file.program);
}

static bool is_process(const struct trace_run *run, const char *process)
{
    const struct chunk_name *name = &run->files[0].name;
    char run_id[CHUNK_NAME_SIZE];
    char pid[16];
    chunk_name_run_id(name, run_id);
    snprintf(pid, sizeof pid, "%" PRIu32, name->process_id);
    return name->sequence != 0 && (strcmp(process, pid) == 0 || strcmp(process, run_id) == 0 ||
                                   is_of_program(run, process));
}

void trace_keep_process(struct trace *trace, const char *process)
{
    size_t kept = 0;
    VEC_FOREACH (run, &trace->runs) {
        if (is_process(run, process))
            trace->runs.items[kept++] = *run;
    }
    trace->runs.count = kept;
    trace->process_picked = true;
}

static bool clock_stepped_back(const struct trace_file *file)
{
    /* A file's time may lag by a tick. */
    struct chunk_name written;
    chunk_name_init(&written, "", ((uint64_t)file->written.tv_sec + 1) * 1000, 0, 0);
    return strcmp(file->name.time, written.time) > 0;
}

/* Where the starts are in the same second, or by different clocks, the one that was written last.
 */
static bool is_newer(const struct trace_run *run, const struct trace_run *other)
{
    const struct trace_file *a = &run->files[run->file_count - 1];
    const struct trace_file *b = &other->files[other->file_count - 1];
    bool stepped = clock_stepped_back(a) || clock_stepped_back(b);
    int order = stepped ? 0 : strcmp(a->name.time, b->name.time);
    if (order == 0)
        order = ORDER_OF(a->written.tv_sec, b->written.tv_sec);
    return order ? order > 0 : a->written.tv_nsec >= b->written.tv_nsec;
}

void trace_keep_newest(struct trace *trace)
{
    VEC_FOREACH (run, &trace->runs) {
        if (is_newer(run, &trace->runs.items[0]))
            trace->runs.items[0] = *run;
    }
    trace->runs.count = MIN(trace->runs.count, 1);
}

void trace_release(struct trace *trace)
{
    VEC_FOREACH (file, &trace->files)
        free(file->path);
    VEC_FOREACH (run, &trace->runs)
        buf_release(&run->appendix);
    VEC_RELEASE(&trace->files);
    VEC_RELEASE(&trace->runs);
    free(trace->path);
    trace->path = NULL;
}
