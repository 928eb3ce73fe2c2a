#include "cli/model/process_loader.h"

#include <fnmatch.h>

#include "cli/model/owners.h"
#include "lib/base/clock.h"
#include "lib/events/selftrace_fields.h"

struct process_loader *process_loader_new(struct run_pass *pass, uint32_t process_id,
                                          uint64_t start_ticks)
{
    struct process_loader *loader = calloc(1, sizeof *loader);
    loader->pass = pass;
    loader->process = &loader->own;
    loader->newest = start_ticks;
    loader->own.start_ns = run_pass_time(pass, start_ticks);
    loader->own.id_in_file = loader->own.info.process_id = process_id;
    loader->own.info.start_ticks = start_ticks;
    loader->own.info.start_unix_ms =
        pass->model->start_unix_ms + (uint64_t)MAX(loader->own.start_ns, 0) / NS_PER_MS;
    loader->symbols.with_signatures = pass->options->with_signatures;
    loader->namer = (struct stack_namer){.model = pass->model, .symbols = &loader->symbols};

    const char *thread = pass->options->selection.thread;
    if (thread && thread[0] && thread[strspn(thread, "0123456789")] == '\0')
        loader->wanted_thread = strtoull(thread, NULL, 10) + 1;
    return loader;
}

void process_loader_free(struct process_loader *loader)
{
    if (!loader->selected)
        process_release(&loader->own);
    VEC_RELEASE(&loader->counts);
    symbols_release(&loader->symbols);
    stack_namer_release(&loader->namer);
    samples_release(&loader->samples);
    weight_sums_release(&loader->sums);
    labels_release(&loader->labels);
    contexts_release(&loader->contexts);
    map_release(&loader->named_threads);
    free(loader);
}

void process_loader_name_thread(struct process_loader *loader, uint64_t thread_id, const char *name)
{
    const char *wanted = loader->pass->options->selection.thread;
    if (wanted && !loader->wanted_thread && fnmatch(wanted, name, FNM_CASEFOLD) == 0)
        map_add_u64(&loader->named_threads, thread_id, NULL);
    process_name_thread(loader->process, thread_id, name);
    samples_name_thread(&loader->samples, thread_id, name);
}

bool process_loader_selects_thread(const struct process_loader *loader, uint64_t thread_id)
{
    return loader->wanted_thread ? thread_id == loader->wanted_thread - 1
                                 : map_find_u64(&loader->named_threads, thread_id) != NULL;
}

static void take_moment(struct process_loader *loader, enum event_role role,
                        const struct nettrace_event *event)
{
    int64_t time_ns = run_pass_time(loader->pass, event->timestamp);
    struct moments *moments = &loader->process->moments;
    if (selection_has_time(&loader->pass->options->selection, time_ns))
        (role == ROLE_MARK ? moments_take_mark : moments_take_trigger)(moments, time_ns, event);
}

static void take_thread_name(struct process_loader *loader, struct thread_name_fields told)
{
    struct buf name = {0};
    if (told.whole)
        process_loader_name_thread(loader, told.ThreadId, event_text_in(&name, told.Name));
    buf_release(&name);
}

void process_loader_take_event(struct process_loader *loader, enum event_role role,
                               const struct nettrace_event *event)
{
    if (role == ROLE_MARK || role == ROLE_TRIGGER)
        take_moment(loader, role, event);
    else if (role == ROLE_THREAD_NAME)
        take_thread_name(loader, decode_thread_name(event));
    else if (role == ROLE_ASSEMBLY)
        owners_take_event(loader->pass->model, event);
    loader->process->has_routes |= loader->contexts.routes.count > 0;
    loader->process->has_callers |= loader->contexts.kept > 0;
    loader->process->has_labels |= role == ROLE_THREAD_LABELS;
    symbols_take_event(&loader->symbols, role, event);
    process_take_event(loader->process, role, event);
}

void process_loader_finish(struct process_loader *loader)
{
    struct run_pass *pass = loader->pass;
    struct process *process = &loader->own;
    const char *wanted = pass->options->selection.process;
    process->duration_ns = (uint64_t)(run_pass_time(pass, loader->newest) - process->start_ns);
    if (wanted && !process_is(process, wanted))
        return;
    loader->process_index = (uint32_t)pass->model->processes.count;
    loader->selected = true;
    VEC_PUSH(&pass->model->processes, *process);
    symbols_index(&loader->symbols);
    for (size_t i = 0; pass->options->line_events && i < loader->symbols.places.all.count; i++)
        stack_namer_name(&loader->namer, &loader->symbols.places.all.items[i].address, 1, 0,
                         &(bool){false});
}

void process_loader_restart(struct process_loader *loader)
{
    loader->counts.count = 0;
    loader->last_chunk = 0;
    loader->newest = loader->process->info.start_ticks;
    weight_sums_release(&loader->sums);
    samples_restart(loader);
}
