/* dumpasync. */
#include "cli/dump/session.h"
#include "cli/dump/tasks.h"

#define BOX "StateMachineBox<"
#define MAX_DEPTH 2000
#define FIRST_FLAG 16

enum {
    ADDRESS,
    MT,
    TYPE,
    TASKS,
    COMPLETED,
    FIELDS,
    STATS,
    COALESCE
};

static const struct option_spec options[] = {
    [ADDRESS] = {{"--address", "-addr"}, OPTION_TEXT, "OBJECT", "Only stacks with this object."},
    [MT] = {{"--methodtable", "-mt"},
            OPTION_TEXT,
            "MT",
            "Only stacks with an object of this type."},
    [TYPE] = {{"--type", "-type"}, OPTION_TEXT, "TEXT", "Only stacks with this in a type's name."},
    [TASKS] = {{"--tasks", "-t"}, .help = "Also stacks that have no async method."},
    [COMPLETED] = {{"--completed", "-c"}, .help = "Also tasks that have completed."},
    [FIELDS] = {{"--fields", "-f"}, .help = "Show each frame's fields."},
    [STATS] = {{"--stats", "-stat"}, .help = "Count the frames by method."},
    [COALESCE] = {{"--coalesce"}, .help = "Show equal stacks once, with their counts."},
};

struct showing {
    struct dump_process *process;
    const struct arguments *arguments;
    struct dump_tasks tasks;
    uint64_t address, type;
    uint32_t *seen; /* by task: the last `round` that met it, as damaged tasks may form a ring */
    uint32_t round;
};

static bool is_first_visit(struct showing *showing, const struct dump_task *task)
{
    uint32_t *seen = &showing->seen[task - showing->tasks.all.items];
    bool is_first = *seen != showing->round;
    *seen = showing->round;
    return is_first;
}

/* The task of runtime-async methods is followed by those, innermost first. */
static void put_description(struct dump_process *process, const struct dump_tasks *tasks,
                            uint64_t object, struct buf *out)
{
    const char *name = dump_type_name(process, dump_type_of(process, object)),
               *box = strstr(name, BOX);
    uint64_t action = dump_reference(process, object, "m_action");
    uint64_t code = dump_reference(process, action, "_methodPtr");
    if (box) {
        box += strlen(BOX);
        buf_printf(out, "%.*s", (int)strlen(box) - 1, box);
        return;
    }
    buf_put_text(out, name);
    const struct dump_task *task = dump_task_at(tasks, object);
    SCOPED_MEMORY dump_addresses frames = {0};
    if (task)
        dump_task_frames(process, task, &frames);
    VEC_FOREACH (frame, &frames) {
        buf_put_text(out, frame == frames.items ? " {" : " <- ");
        dump_method_put(process, *frame, 0, out);
    }
    buf_put_text(out, frames.count ? "}" : "");
    uint64_t method = 0;
    if (code && DAC_CALL(process->dac.sos, DAC_METHOD_AT, code, DAC_OUT(&method))) {
        buf_put_text(out, " {");
        dump_name_put(process, DAC_METHOD_NAME, method, out);
        buf_put_u8(out, '}');
    }
}

static void put_state(const struct dump_task *task, struct buf *out)
{
    static const char *const names[] = {"Started",
                                        "DelegateInvoked",
                                        "Disposed",
                                        "ExceptionObservedByParent",
                                        "CancellationAcknowledged",
                                        "Faulted",
                                        "Canceled",
                                        "WaitingOnChildren",
                                        "RanToCompletion",
                                        NULL,
                                        "CompletionReserved"};
    buf_put_u8(out, '(');
    size_t start = out->size;
    if (task && task->machine)
        buf_printf(out, "%d", task->state);
    for (size_t i = 0; task && !task->machine && i < COUNT_OF(names); i++)
        if (names[i] && task->flags >> (FIRST_FLAG + i) & 1)
            buf_printf(out, "%s%s", out->size > start ? "|" : "", names[i]);
    buf_put_text(out, task && out->size == start ? " ) " : ") ");
}

static bool is_wanted(const struct showing *showing, const struct dump_task *task)
{
    const char *text = showing->arguments->options[TYPE].text;
    SCOPED(buf) description = {0};
    if (text) {
        buf_put_text(&description, dump_type_name(showing->process, task->type));
        put_description(showing->process, &showing->tasks, task->object, &description);
    }
    return (!showing->address || task->object == showing->address) &&
           (!showing->type || task->type->address == showing->type) &&
           (!text || strstr(buf_text(&description), text));
}

static bool begins_wanted_stack(struct showing *showing, const struct dump_task *top)
{
    bool has_wanted = false, has_method = dump_flag(showing->arguments, TASKS);
    SCOPED_MEMORY dump_addresses pending = {0};
    showing->round++;
    if (!top->awaits_task)
        VEC_PUSH(&pending, top->object);
    while (pending.count > 0 && !(has_wanted && has_method)) {
        const struct dump_task *task =
            dump_task_at(&showing->tasks, pending.items[--pending.count]);
        if (!task || !is_first_visit(showing, task))
            continue;
        has_wanted |= is_wanted(showing, task);
        has_method |= task->machine || task->frames;
        for (size_t i = task->first; i < task->end; i++)
            VEC_PUSH(&pending, showing->tasks.continuations.items[i]);
    }
    return has_wanted && has_method;
}

static void print_fields(struct dump_process *process, const struct dump_task *task, int indent)
{
    uint64_t fields = task->machine ? task->machine : task->object + CLR_OBJECT_HEADER;
    struct clr_reader reader = {.target = &process->target->memory};
    struct clr_members members;
    clr_members_open(&members, &process->clr, &reader,
                     task->machine ? task->machine_type : task->type->address);
    printf("%*s%16s %16s %-32s %16s Name\n", indent, "", "Address", "MT", "Type", "Value");
    for (struct clr_member member; clr_members_next(&members, &member);) {
        struct dac_field field;
        if (member.is_static || !DAC_CALL(process->dac.sos, DAC_FIELD, member.id, DAC_OUT(&field)))
            continue;
        SCOPED(buf) rest = {0};
        uint64_t at = fields + member.offset;
        dump_value_put(process, member.element, at, &rest);
        buf_put_u8(&rest, ' ');
        clr_metadata_put_field(&members.metadata, member.row, &rest);
        dump_print("%*s" LOWER " " LOWER " %-32s %s", indent, "",
                   member.element == CLR_ELEMENT_CLASS ? dump_word(process, at) : at, field.type,
                   dump_type_name(process, dump_type(process, field.type)), buf_text(&rest));
    }
}

static void print_stack(struct showing *showing, const struct dump_task *top)
{
    struct dump_process *process = showing->process;
    struct dac_field awaiter;
    bool has_awaiter = dump_task_awaiter(process, top, &awaiter);
    if (has_awaiter) {
        uint64_t at = top->machine + awaiter.offset;
        bool is_inline = awaiter.element == CLR_ELEMENT_STRUCTURE;
        at = is_inline ? at : dump_word(process, at);
        uint64_t type = is_inline ? awaiter.type : dump_word(process, at);
        dump_print("<< Awaiting: " LOWER " " LOWER " %s >>", at, type,
                   dump_type_name(process, dump_type(process, type)));
    }
    SCOPED_VEC(struct dump_pair) pending = {0}; /* an object and its depth */
    VEC_PUSH(&pending, (struct dump_pair){top->object, has_awaiter});
    showing->round++;
    while (pending.count > 0) {
        struct dump_pair frame = pending.items[--pending.count];
        const struct dump_task *task = dump_task_at(&showing->tasks, frame.from);
        int indent = 2 * (int)MIN(frame.to, MAX_DEPTH);
        SCOPED(buf) text = {0};
        put_state(task, &text);
        put_description(process, &showing->tasks, frame.from, &text);
        dump_print("%*s" LOWER " " LOWER " %s", indent, "", frame.from,
                   dump_word(process, frame.from), buf_text(&text));
        if (!task || !is_first_visit(showing, task))
            continue;
        if (dump_flag(showing->arguments, FIELDS))
            print_fields(process, task, indent + 8);
        for (size_t i = task->first; i < task->end; i++)
            VEC_PUSH(&pending,
                     (struct dump_pair){showing->tasks.continuations.items[i], frame.to + 1});
    }
    puts("");
}

/* Objects of one description. */
struct group {
    dump_addresses objects;
    size_t index; /* of the description */
};

static int largest_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return a->objects.count != b->objects.count ? ORDER_OF(b->objects.count, a->objects.count)
                                                : ORDER_OF(a->index, b->index);
}

/* For --stats, that is all. For --coalesce, each group is followed by those that await it. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static void print_groups(struct showing *showing, const dump_addresses *objects, int depth)
{
    bool only_counts = dump_flag(showing->arguments, STATS);
    SCOPED(map) texts = {0};
    SCOPED_VEC(struct group) groups = {0};
    VEC_FOREACH (object, objects) {
        const struct dump_task *task = dump_task_at(&showing->tasks, *object);
        SCOPED(buf) text = {0};
        if (task && task->machine && !only_counts)
            put_state(task, &text);
        put_description(showing->process, &showing->tasks, *object, &text);
        size_t index = map_index(&texts, map_add(&texts, text.data, text.size, NULL));
        if (index == groups.count)
            VEC_PUSH(&groups, (struct group){.index = index});
        VEC_PUSH(&groups.items[index].objects, *object);
    }
    VEC_SORT(&groups, largest_first);
    VEC_FOREACH (group, &groups) {
        SCOPED_MEMORY dump_addresses members = group->objects;
        SCOPED_MEMORY dump_addresses next = {0};
        const char *text = map_key(&texts, &texts.entries.items[group->index]);
        uint64_t type = dump_word(showing->process, members.items[0]);
        if (only_counts) {
            dump_print(LOWER " %-8s %s", type, grouped(members.count).text, text);
            continue;
        }
        if (depth == 0) {
            printf("STACKS %td\n", group - groups.items + 1);
            showing->round++;
        }
        dump_print("%*s[%zu] " LOWER " %s", 2 * depth, "", members.count, type, text);
        VEC_FOREACH (object, &members) {
            const struct dump_task *task = dump_task_at(&showing->tasks, *object);
            for (size_t i = task && is_first_visit(showing, task) ? task->first : SIZE_MAX;
                 task && i < task->end; i++)
                VEC_PUSH(&next, showing->tasks.continuations.items[i]);
        }
        if (depth < MAX_DEPTH)
            print_groups(showing, &next, depth + 1);
        fputs(depth ? "" : "\n", stdout);
    }
}

static bool run(struct dump_session *session, const struct arguments *arguments,
                struct error *error)
{
    const struct option_value *flags = arguments->options;
    struct showing showing = {.process = &session->process, .arguments = arguments};
    if ((flags[ADDRESS].text &&
         !dump_parse_address(flags[ADDRESS].text, &showing.address, error)) ||
        (flags[MT].text && !dump_parse_address(flags[MT].text, &showing.type, error)))
        return false;
    dump_tasks_find(&showing.tasks, &session->heap, flags[COMPLETED].number);
    SCOPED_MEMORY uint32_t *seen = showing.seen = calloc(showing.tasks.all.count + 1, sizeof *seen);
    SCOPED_MEMORY dump_addresses chosen = {0};
    VEC_FOREACH (task, &showing.tasks.all)
        if (flags[STATS].number ? is_wanted(&showing, task) &&
                                      (task->machine || task->frames || flags[TASKS].number)
                                : begins_wanted_stack(&showing, task))
            VEC_PUSH(&chosen, task->object);
    if (flags[STATS].number)
        printf("%-16s %-8s Type\n", "MT", "Count");
    if (flags[STATS].number || flags[COALESCE].number)
        print_groups(&showing, &chosen, 0);
    else
        VEC_FOREACH (object, &chosen) {
            printf("STACK %td\n", object - chosen.items + 1);
            print_stack(&showing, dump_task_at(&showing.tasks, *object));
        }
    dump_tasks_release(&showing.tasks);
    return true;
}

const struct dump_command dump_command_dumpasync = {
    {"dumpasync"},           NULL, "Show the pending async methods, as stacks.",
    DUMP_SYNTAX(options, 0), true, run};
