/* threads, clrthreads, clrstack, printexception and syncblk. */
#include "cli/dump/session.h"
#include "cli/dump/variables.h"
#include "lib/base/file.h"
#include "lib/clr/code.h"
#include "lib/clr/method.h"

#define STATE_POOL_WORKER 0x01000000
#define MAX_NESTED 1000
#define MAX_MESSAGE (1U << 20)
#define MAX_SYNC_BLOCKS (1U << 26)

static const struct option_spec thread_options[] = {
    {{"--tid", "-t"}, .help = "THREAD is the system's id."}};

static bool run_threads(struct dump_session *session, const struct arguments *arguments,
                        struct error *error)
{
    const struct dump_target *target = session->process.target;
    const char *text = dump_operand(arguments, 0);
    char *end = NULL;
    uint64_t wanted = text ? strtoull(text, &end, strncmp(text, "0x", 2) == 0 ? 16 : 10) : 0;
    for (size_t i = 0; i < target->threads.count; i++) {
        uint32_t id = target->threads.items[i].id;
        if (!text) {
            printf("%c%zu 0x%04X (%u)\n", i == session->thread ? '*' : ' ', i, id, id);
        } else if (*text && !*end && wanted == (dump_flag(arguments, 0) ? id : i)) {
            session->thread = i;
            return true;
        }
    }
    return !text || error_set(error, "there is no thread %s; `threads` lists them", text);
}

const struct dump_command dump_command_threads = {
    {"threads", "setthread"},       "[THREAD]", "List all threads, or choose the current one.",
    DUMP_SYNTAX(thread_options, 1), false,      run_threads};

static uint64_t exception_of(struct dump_process *process, const struct dump_thread *thread)
{
    return dump_word(process, thread->data.exception_handle);
}

static void put_type_of(struct dump_process *process, uint64_t object, struct buf *out)
{
    const struct managed_type *type = dump_type_of(process, object);
    dump_name_put(process, DAC_TYPE_NAME, type ? type->address : 0, out);
}

static bool run_clrthreads(struct dump_session *session, const struct arguments *arguments,
                           struct error *error)
{
    (void)error;
    struct dump_process *process = &session->process;
    const struct dac_thread_store *store = &process->store;
    printf(
        "ThreadCount:      %d\nUnstartedThread:  %d\nBackgroundThread: %d\nPendingThread:    %d\n"
        "DeadThread:       %d\nHosted Runtime:   no\n%112s\n",
        store->count, store->unstarted, store->background, store->pending, store->dead, "Lock");
    printf(" DBG   ID     OSID ThreadOBJ           State GC Mode     %-33s %-16s Count Apt "
           "Exception\n",
           "GC Alloc Context", "Domain");
    VEC_FOREACH (thread, &process->threads) {
        const struct dac_thread *data = &thread->data;
        uint64_t exception = exception_of(process, thread);
        if (thread->index < 0 && dump_flag(arguments, 0))
            continue;
        SCOPED(buf) line = {0};
        buf_printf(&line, thread->index < 0 ? "XXXX" : "%4d", thread->index);
        buf_printf(&line,
                   " %4u %8x " UPPER " %8x %-11s " UPPER ":" UPPER " " UPPER " %.5d Ukn %s%s%s",
                   data->id, data->os_id, thread->address, data->state,
                   data->is_cooperative == 1 ? "Cooperative" : "Preemptive", data->allocation,
                   data->allocation_limit, data->domain, data->lock_count,
                   thread->address == store->finalizer ? "(Finalizer) " : "",
                   thread->address == store->collector ? "(GC) " : "",
                   data->state & STATE_POOL_WORKER ? "(Threadpool Worker) " : "");
        if (exception) {
            put_type_of(process, exception, &line);
            buf_printf(&line, " " LOWER "%s", exception,
                       data->nested_exception ? " (nested exceptions)" : "");
        }
        dump_print("%s", buf_text(&line));
    }
    return true;
}

static const struct option_spec managed_options[] = {
    {{"-live"}, .help = "Leave out those that have ended."}};

const struct dump_command dump_command_clrthreads = {
    {"clrthreads"}, NULL,          "List the managed threads.", DUMP_SYNTAX(managed_options, 0),
    false,          run_clrthreads};

enum {
    ALL,
    NO_LINES,
    FRAME_COUNT,
    ARGUMENTS,
    LOCALS,
    VARIABLES
};

static const struct option_spec stack_options[] = {
    [ALL] = {{"-all"}, .help = "Of all managed threads."},
    [NO_LINES] = {{"-n"}, .help = "Without files and lines."},
    [FRAME_COUNT] = {{"-c"}, OPTION_NUMBER, "N", "Only the innermost N frames.", .max = INT32_MAX},
    [ARGUMENTS] = {{"-p"}, .help = "With arguments."},
    [LOCALS] = {{"-l"}, .help = "With locals."},
    [VARIABLES] = {{"-a"}, .help = "With both."},
    {{"-f", "-i", "-r"},
     OPTION_REFUSED,
     .help = "is not available: dotnet-dump shows native frames and registers"},
};

static bool print_stack(struct dump_process *process, uint32_t os_id,
                        const struct arguments *arguments)
{
    SCOPED_MEMORY dac_frames frames = {0};
    bool with_arguments = dump_flag(arguments, ARGUMENTS) || dump_flag(arguments, VARIABLES);
    bool with_locals = dump_flag(arguments, LOCALS) || dump_flag(arguments, VARIABLES);
    bool is_whole = dac_walk_stack(&process->dac, os_id, with_arguments || with_locals, &frames);
    size_t walked = frames.count;
    if (dump_flag(arguments, FRAME_COUNT))
        frames.count = MIN(frames.count, arguments->options[FRAME_COUNT].number);
    printf("%16s %16s Call Site\n", "Child SP", "IP");
    VEC_FOREACH (frame, &frames) {
        SCOPED(buf) line = {0};
        uint64_t method = 0;
        if (frame->record) {
            buf_printf(&line, UPPER " " LOWER " [", frame->record, frame->code);
            dump_name_put(process, DAC_FRAME_NAME, dump_word(process, frame->record), &line);
            buf_printf(&line, ": " LOWER "] ", frame->record);
            if (DAC_CALL(process->dac.sos, DAC_FRAME_METHOD, frame->record, DAC_OUT(&method)))
                dump_name_put(process, DAC_METHOD_NAME, method, &line);
        } else {
            buf_printf(&line, UPPER " " UPPER " ", frame->stack, frame->code);
            /* A caller's address is that after its call. */
            uint64_t line_at = frame->code - (frame != frames.items);
            dump_method_put(process, frame->code, dump_flag(arguments, NO_LINES) ? 0 : line_at,
                            &line);
        }
        dump_print("%s", buf_text(&line));
        if (frame->variables)
            dump_variables_print(frame->variables, with_arguments, with_locals);
    }
    for (size_t i = 0; i < walked; i++)
        (void)DAC_CALL(frames.items[i].variables, DAC_RELEASE, 0);
    if (!is_whole)
        puts("<failed>\nStack Walk failed. Reported stack incomplete.");
    return is_whole;
}

static const struct dump_thread *current_thread(struct dump_session *session, struct error *error)
{
    VEC_FOREACH (thread, &session->process.threads)
        if (thread->index == (int)session->thread)
            return thread;
    error_set(error, "thread %zu is not managed; choose one of `clrthreads` with `setthread`",
              session->thread);
    return NULL;
}

static bool run_clrstack(struct dump_session *session, const struct arguments *arguments,
                         struct error *error)
{
    bool wants_all = dump_flag(arguments, ALL), is_whole = true;
    const struct dump_thread *current = current_thread(session, error);
    if (!current && !wants_all)
        return false;
    VEC_FOREACH (thread, &session->process.threads) {
        if (thread->index < 0 || (!wants_all && thread != current))
            continue;
        printf(wants_all ? "OS Thread Id: 0x%x\n" : "OS Thread Id: 0x%x (%d)\n", thread->data.os_id,
               thread->index);
        is_whole &= print_stack(&session->process, thread->data.os_id, arguments);
    }
    return is_whole || error_set(error, "a stack could not be followed to its end");
}

const struct dump_command dump_command_clrstack = {{"clrstack"},
                                                   NULL,
                                                   "Show the current thread's managed stack.",
                                                   DUMP_SYNTAX(stack_options, 0),
                                                   false,
                                                   run_clrstack};

enum {
    NESTED = ALL + 1,
    LINES
};

static const struct option_spec exception_options[] = {
    [ALL] = {{"-all"}, .help = "Of all threads that have one."},
    [NESTED] = {{"-nested"}, .help = "Also those that the thread was handling."},
    [LINES] = {{"-lines", "-l"}, .help = "With files and lines."},
};

/* Its lines after the first are indented, so that none can pass for one of ours. */
static void print_text(struct dump_process *process, const char *title, uint64_t string)
{
    SCOPED(buf) text = {0};
    if (string)
        dump_string_put(process, string, MAX_MESSAGE, &text);
    else
        buf_put_text(&text, "<none>");
    SCOPED_MEMORY char *lines = buf_take_text(&text);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")); title = "")
        dump_print("%-18s%s", title, line);
}

static void print_trace_frame(struct dump_process *process, const struct dump_thrown *frame,
                              bool with_line)
{
    uint64_t code = frame->code, id = frame->method;
    SCOPED(buf) line = {0};
    SCOPED(clr_method) method = {0};
    buf_printf(&line, "    " UPPER " " UPPER " ", frame->stack, code);
    if (clr_method_read(&method, &process->clr, id))
        buf_printf(&line, "%s!", file_base_name(buf_text(&method.path)));
    dump_name_put(process, DAC_METHOD_NAME, id, &line);
    struct clr_code found = clr_code_find(&process->clr, code);
    if (found.method)
        buf_printf(&line, "+0x%" PRIx64, code - found.start);
    if (with_line)
        dump_line_put(process, code, &line);
    dump_print("%s", buf_text(&line));
}

static void print_trace(struct dump_process *process, uint64_t exception, bool with_lines)
{
    SCOPED_MEMORY dump_thrown_list frames = {0};
    dump_thrown_read(process, exception, &frames);
    printf("StackTrace (generated):\n%s\n",
           frames.count ? "    SP               IP               Function" : "<none>");
    VEC_FOREACH (frame, &frames)
        print_trace_frame(process, frame, with_lines);
    fputs(frames.count ? "\n" : "", stdout);
}

static bool print_exception(struct dump_process *process, uint64_t object, bool with_lines,
                            struct error *error)
{
    const struct managed_type *type = dump_type_of(process, object);
    for (int depth = 0; type && type->address != process->common.exception; depth++)
        type = depth < MAX_NESTED ? dump_type(process, type->data.parent) : NULL;
    if (!type)
        return error_set(error, "the dump has no exception at %" PRIx64, object);
    SCOPED(buf) name = {0};
    put_type_of(process, object, &name);
    printf("Exception object: " LOWER "\n", object);
    dump_print("Exception type:   %s", buf_text(&name));
    print_text(process, "Message:", dump_reference(process, object, "_message"));
    uint64_t inner = dump_reference(process, object, "_innerException");
    buf_clear(&name);
    put_type_of(process, inner, &name);
    buf_printf(&name, ", Use printexception " UPPER " to see more.", inner);
    dump_print("InnerException:   %s", inner ? buf_text(&name) : "<none>");
    print_trace(process, object, with_lines);
    print_text(process, "StackTraceString:", dump_reference(process, object, "_stackTraceString"));
    printf("HResult: %" PRIx64 "\n", dump_field(process, object, "_HResult", sizeof(uint32_t)));
    return true;
}

static bool print_exceptions(struct dump_process *process, const struct dump_thread *thread,
                             const struct arguments *arguments, struct error *error)
{
    uint64_t object = exception_of(process, thread), next = thread->data.nested_exception;
    if (!object)
        puts("There is no current managed exception on this thread");
    else if (!print_exception(process, object, dump_flag(arguments, LINES), error))
        return false;
    if (next && !dump_flag(arguments, NESTED))
        puts("There are nested exceptions on this thread. Run with -nested for details");
    for (int i = 0; next && dump_flag(arguments, NESTED) && i < MAX_NESTED; i++) {
        if (!DAC_CALL(process->dac.sos, DAC_NESTED_EXCEPTION, next, DAC_OUT(&object),
                      DAC_OUT(&next)))
            return error_set(error, "the dump lacks a nested exception");
        puts("\nNested exception -------------------------------------------------------------");
        if (!print_exception(process, object, dump_flag(arguments, LINES), error))
            return false;
    }
    return true;
}

static bool run_printexception(struct dump_session *session, const struct arguments *arguments,
                               struct error *error)
{
    struct dump_process *process = &session->process;
    uint64_t object;
    if (dump_operand(arguments, 0))
        return dump_parse_object(session, arguments, &object, error) &&
               print_exception(process, object, dump_flag(arguments, LINES), error);
    if (!dump_flag(arguments, ALL)) {
        const struct dump_thread *thread = current_thread(session, error);
        return thread && print_exceptions(process, thread, arguments, error);
    }
    size_t count = 0;
    bool is_whole = true;
    VEC_FOREACH (thread, &process->threads)
        if (exception_of(process, thread)) {
            printf("%sOS Thread Id: 0x%x (%d)\n", count++ ? "\n" : "", thread->data.os_id,
                   thread->index);
            is_whole &= print_exceptions(process, thread, arguments, error);
        }
    if (count == 0)
        puts("There is no current managed exception on any thread");
    return is_whole;
}

const struct dump_command dump_command_printexception = {
    {"printexception", "pe"},
    "[OBJECT]",
    "Show an exception, by default the current thread's.",
    DUMP_SYNTAX(exception_options, 1),
    false,
    run_printexception};

static void print_sync_block(struct dump_process *process, uint32_t index,
                             const struct dac_sync_block *block)
{
    SCOPED(buf) line = {0};
    buf_printf(&line, "%5u " UPPER "  %11u %9u " UPPER " ", index, block->address, block->held,
               block->recursion, block->holder);
    const struct dump_thread *holder = NULL;
    VEC_FOREACH (thread, &process->threads)
        holder = thread->address == block->holder ? thread : holder;
    if (holder)
        buf_printf(&line, holder->index < 0 ? "%x XXX " : "%x%4d ", holder->data.os_id,
                   holder->index);
    else
        buf_put_text(&line, block->holder ? " orphaned " : "    none  ");
    if (block->is_free) {
        buf_put_text(&line, "         0 Free");
    } else {
        buf_printf(&line, "  " LOWER " ", block->object);
        put_type_of(process, block->object, &line);
    }
    dump_print("%s", buf_text(&line));
}

static bool run_syncblk(struct dump_session *session, const struct arguments *arguments,
                        struct error *error)
{
    struct dump_process *process = &session->process;
    struct dac_sync_block block = {0};
    if (!DAC_CALL(process->dac.sos, DAC_SYNC_BLOCK, 1, DAC_OUT(&block)) ||
        block.total > MAX_SYNC_BLOCKS)
        return error_set(error, "the dump lacks the locks; take one with --type Heap or Full");
    const char *text = dump_operand(arguments, 0);
    uint64_t only = text ? strtoull(text, NULL, 10) : 0;
    uint32_t total = block.total, free_count = 0;
    if (text && only - 1 >= total)
        return error_set(error, "there is no sync block %s", text);
    puts("Index         SyncBlock MonitorHeld Recursion Owning Thread Info          SyncBlock "
         "Owner");
    for (uint32_t i = 1; i <= total; i++) {
        if (only && i != only)
            continue;
        block = (struct dac_sync_block){0};
        if (!DAC_CALL(process->dac.sos, DAC_SYNC_BLOCK, i, DAC_OUT(&block)))
            printf("SyncBlock %u is invalid\n", i);
        else if (only || dump_flag(arguments, ALL) || (block.held && !block.is_free))
            print_sync_block(process, i, &block);
        free_count += block.is_free != 0;
    }
    printf("-----------------------------\nTotal           %u\nFree            %u\n", total,
           free_count);
    return true;
}

static const struct option_spec lock_options[] = {
    [ALL] = {{"-all"}, .help = "Also those that nobody holds."}};

const struct dump_command dump_command_syncblk = {{"syncblk"},
                                                  "[INDEX]",
                                                  "List the contended locks, and who holds them.",
                                                  DUMP_SYNTAX(lock_options, 1),
                                                  false,
                                                  run_syncblk};
