#include "tests/unit/model_builder.h"

#include <stdio.h>

#define START_UNIX_MS UINT64_C(1700000000000)
#define SAMPLE_RATE 100

static uint32_t process_index(const struct model_builder *builder)
{
    return (uint32_t)builder->model->processes.count - 1;
}

static struct process *current_process(const struct model_builder *builder)
{
    return &builder->model->processes.items[process_index(builder)];
}

struct process *builder_process(struct model_builder *builder, struct model *model,
                                const char *program, uint32_t pid, uint64_t duration_ns)
{
    struct process process = {
        .info = {.process_id = pid, .start_unix_ms = START_UNIX_MS, .sample_rate = SAMPLE_RATE},
        .id_in_file = pid,
        .from_agent = true,
        .whole = true,
        .file_count = 1,
        .end_how = strdup("exit"),
        .duration_ns = duration_ns,
    };
    snprintf(process.info.program, sizeof process.info.program, "%s", program);
    VEC_PUSH(&model->processes, process);
    model->start_unix_ms = START_UNIX_MS;
    model->to_ns = MAX(model->to_ns, duration_ns);
    builder->model = model;
    builder->thread_id = pid;
    builder->event.kind = NULL;
    return current_process(builder);
}

void builder_thread(struct model_builder *builder, uint64_t thread_id, const char *name)
{
    builder->thread_id = thread_id;
    process_name_thread(current_process(builder), thread_id, name);
}

static enum code_origin origin_of(const char *name)
{
    if (strncmp(name, "selftrace!", strlen("selftrace!")) == 0)
        return ORIGIN_MARKER;
    return memmem(name, strcspn(name, "!"), ".so", strlen(".so")) ? ORIGIN_NATIVE : ORIGIN_MANAGED;
}

static struct location read_frame(struct model *model, char *text)
{
    struct location location = {0};
    if (*text == '+' || *text == '~')
        location.kind = *text++ == '+' ? FRAME_INLINED : FRAME_AWAITING;
    const char *name = strsep(&text, "@");
    location.function = model_add_function(model, name, origin_of(name));
    if (text)
        location.file = model_add_file(model, strsep(&text, ":"));
    if (text)
        location.line = (uint32_t)strtoul(text, NULL, 10);
    return location;
}

uint32_t builder_stack(struct model_builder *builder, const char *stack)
{
    VEC(struct location) locations = {0};
    char *copy = strdup(stack);
    for (char *rest = copy; rest;) {
        struct location location = read_frame(builder->model, strsep(&rest, ";"));
        VEC_PUSH(&locations, location);
    }
    uint32_t id = stack_table_add(&builder->model->stacks, locations.items, locations.count);
    free(copy);
    VEC_RELEASE(&locations);
    return id;
}

uint32_t builder_sample(struct model_builder *builder, enum view view, const char *stack,
                        uint64_t weight)
{
    struct process *process = current_process(builder);
    struct model_sample sample = {
        .view = view,
        .weight = weight,
        .time_ns = builder->time_ns,
        .process = process,
        .process_index = process_index(builder),
        .thread_id = builder->thread_id,
        .stack = builder_stack(builder, stack),
        .state = view == VIEW_CPU ? THREAD_RUNNING : builder->state,
        .context.labels = builder->labels ? builder->labels : "",
        .context.route = builder->route,
        .event = builder->event.kind ? &builder->event : NULL,
    };
    builder->model->stacks.weights.items[sample.stack].of[view] += weight;
    process->view_samples[view]++;
    process->has_thread_time |= view == VIEW_WALL;
    process->has_labels |= builder->labels != NULL;
    process->has_routes |= builder->route != NULL;
    process->views_with_contexts |= (uint32_t)(builder->route != NULL) << view;
    if (view == VIEW_CPU) {
        process->cpu_samples++;
        process->sampled_cpu_ns += weight;
    }
    const struct model_observer *observer = builder->observer;
    if (observer && observer->sample)
        observer->sample(observer->context, &sample);
    return sample.stack;
}

void builder_event(struct model_builder *builder, const char *provider, uint32_t id,
                   const char *name, const char *stack, const struct buf *payload)
{
    builder->type = (struct nettrace_type){.provider = provider, .name = name, .event_id = id};
    builder->raw = (struct nettrace_event){
        .type = &builder->type,
        .timestamp = (uint64_t)builder->time_ns,
        .thread_id = builder->thread_id,
        .process_id = current_process(builder)->id_in_file,
        .pointer_size = sizeof(uint64_t),
        .payload = payload->data,
        .payload_size = (uint32_t)payload->size,
    };
    struct event_kind *kind = catalog_kind_of(&builder->model->catalog, &builder->type);
    kind->count++;
    builder->event = (struct model_event){
        .raw = &builder->raw,
        .kind = kind,
        .process = current_process(builder),
        .process_index = process_index(builder),
        .time_ns = builder->time_ns,
        .stack = stack ? builder_stack(builder, stack) : STACK_NONE,
        .selected = true,
    };
    const struct model_observer *observer = builder->observer;
    if (observer && observer->event)
        observer->event(observer->context, &builder->event);
}
