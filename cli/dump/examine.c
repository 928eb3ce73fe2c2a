#include "cli/dump/examine.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/dump/core.h"
#include "cli/dump/guard.h"

static bool answer(const struct dump_target *target, const struct dump_question *question, int fd,
                   struct error *error)
{
    static struct dump_process process;
    FILE *out = fdopen(fd, "w");
    return dump_process_open(&process, target, question->dac, error) &&
           question->answer(&process, question->context, out, error) &&
           (fflush(NULL) == 0 || error_set_system(error, errno, "cannot write the output"));
}

static bool ask(const struct dump_target *target, const struct dump_question *question,
                struct error *shared)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set_system(shared, errno, "cannot make a pipe");
    pid_t child = guard_fork(shared);
    close(ends[child != 0]);
    if (child == 0)
        _exit(!answer(target, question, ends[1], shared));
    FILE *in = fdopen(ends[0], "r");
    bool is_whole = child > 0 && (!question->take || question->take(question->context, in));
    fclose(in);
    return child > 0 && guard_wait(child, shared) == 0 &&
           (is_whole || error_set(shared, "the analysis gave only a part of its answer"));
}

bool dump_examine(const struct dump_target *target, const struct dump_question *question,
                  struct error *error)
{
    struct error *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return error_set_system(error, errno, "cannot start the analysis");
    error_set(shared, "the analysis ended early");
    bool ok = ask(target, question, shared);
    *error = *shared;
    munmap(shared, sizeof *shared);
    return ok;
}

bool dump_examine_file(const char *path, const struct dump_question *question, struct error *error)
{
    SCOPED(core) core = {0};
    return core_open(&core, path, error) &&
           (dump_examine(&core.target, question, error) || error_prefix(error, "%s", path));
}

void dump_sheet_print(struct sheet *sheet, const struct dump_heap *heap)
{
    struct warnings *warnings = &heap->process->warnings;
    if (heap->damage || (heap->gc.heap_count && !heap->gc.can_be_walked))
        warnings_add(warnings, "this is incomplete: the heap is damaged, or a collection was "
                               "moving it; take another dump");
    if (heap->process->lacks_names)
        warnings_add(warnings, "this may be incomplete, as the dump lacks some types' names; "
                               "`selftrace dump collect` takes dumps that have them");
    sheet_value(sheet, "warnings", AS_LINES(warnings->lines.items, warnings->lines.count));
    sheet_print(sheet);
    fflush(stdout);
    warnings_say(warnings);
}
