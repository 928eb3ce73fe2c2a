#include "cli/analyses/live.h"

#include "cli/analyses/analyses.h"
#include "cli/model/contexts.h"
#include "cli/model/live.h"
#include "cli/symbols/method_name.h"

#define FIRST_READING_NS (10 * NS_PER_MS)

const char *const live_kind_names[LIVE_KINDS] = {
    [LIVE_MANAGED] = "managed", [LIVE_NATIVE] = "native"};
const uint64_t live_age_limits_ns[LIVE_AGES] = {10 * NS_PER_S,   60 * NS_PER_S,    600 * NS_PER_S,
                                                3600 * NS_PER_S, 86400 * NS_PER_S, UINT64_MAX};

int64_t live_step_time(struct window window, size_t step)
{
    return (int64_t)((uint64_t)window.from_ns + window_length(window) / LIVE_STEPS * step +
                     (step == LIVE_STEPS ? window_length(window) % LIVE_STEPS : 0));
}

size_t live_step_at(struct window window, int64_t time_ns)
{
    size_t step = 0;
    while (step < LIVE_STEPS && live_step_time(window, step) < time_ns)
        step++;
    return step;
}

static struct live_kept *kept_of(struct process_analysis *process, enum view view)
{
    return &process->live.of[view == VIEW_LIVE ? LIVE_MANAGED : LIVE_NATIVE];
}

static void take_sample(struct process_analysis *process, const struct model_sample *sample)
{
    struct live_kept *kept = kept_of(process, sample->view);
    type_name_put(&process->name, sample->life.type_name);
    breakdown_add(&kept->by_type, sample->stack, buf_text(&process->name), "", sample->weight);
    breakdown_add(&kept->by_route, sample->stack, sample_route_name(&sample->context), "",
                  sample->weight);
    uint64_t age_ns =
        time_between(sample->life.born_ns, analysis_window(process->model, sample->process).to_ns);
    size_t age = 0;
    while (age + 1 < LIVE_AGES && age_ns >= live_age_limits_ns[age])
        age++;
    breakdown_add(&kept->by_age[age], sample->stack, "", "", sample->weight);
}

static void take_history(struct process_analysis *process, const struct model_sample *sample)
{
    struct live_kept *kept = kept_of(process, sample->view);
    struct window window = analysis_window(process->model, sample->process);
    bool is_runtimes = strcmp(sample->life.type_name, LIVE_RUNTIMES_OWN) == 0;
    size_t row = breakdown_add(&kept->origins, sample->stack, sample_route_name(&sample->context),
                               is_runtimes ? LIVE_RUNTIMES_OWN : "", 0);
    if (row == kept->levels.count)
        VEC_PUSH(&kept->levels, (struct live_levels){0});
    /* A trace's first reading may come just after its start, and has what was there before. */
    bool was_there = sample->life.born_ns < sample->process->start_ns &&
                     time_between(sample->process->start_ns, sample->time_ns) < FIRST_READING_NS;
    int64_t since_ns = was_there ? INT64_MIN : sample->time_ns;
    for (size_t step = live_step_at(window, since_ns);
         step <= LIVE_STEPS && live_step_time(window, step) < sample->life.until_ns; step++)
        add_saturating(&kept->levels.items[row].at[step], sample->weight);
}

static bool finish(struct process_analysis *process)
{
    struct live_kept *of = process->live.of;
    for (enum live_kind kind = 0; kind < LIVE_KINDS; kind++)
        of[kind].recorded = process->process->view_samples[live_view(kind)] > 0;
    return of[LIVE_MANAGED].recorded || of[LIVE_NATIVE].recorded;
}

const struct analyser live_analyser = {
    .needs = ANALYSIS_GC,
    .views = VIEW_BIT(VIEW_LIVE) | VIEW_BIT(VIEW_NATIVE_LIVE),
    .take_sample = take_sample,
    .take_history = take_history,
    .finish = finish,
};

uint64_t live_level(const struct live_kept *kept, size_t step)
{
    uint64_t bytes = 0;
    for (size_t row = 0; row < kept->levels.count; row++)
        if (!*breakdown_detail(&kept->origins, &kept->origins.rows.items[row]))
            add_saturating(&bytes, kept->levels.items[row].at[step]);
    return bytes;
}

/* What a method's stacks have gained in all, and what those have that grew. */
struct sums {
    double net, gross;
};

void live_gains(const struct live_kept *kept, const struct model *model, size_t from, size_t to,
                struct breakdown *gains)
{
    SCOPED(map) indexes = {0};
    struct sums *methods = calloc(kept->levels.count + 1, sizeof *methods);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < kept->levels.count; i++) {
            const struct breakdown_row *row = &kept->origins.rows.items[i];
            const uint64_t *level = kept->levels.items[i].at;
            double gain = (double)level[to] - (double)level[from];
            uintptr_t method = (uintptr_t)stack_blamed_name(model, row->stack);
            size_t index = map_index(&indexes, map_add_u64(&indexes, method, NULL));
            struct sums *sums = &methods[index];
            if (pass == 0)
                *sums = (struct sums){sums->net + gain, sums->gross + MAX(gain, 0)};
            else if (gain > 0 && sums->net > 0)
                breakdown_add(gains, row->stack, breakdown_name(&kept->origins, row), "",
                              (uint64_t)MIN(gain * sums->net / sums->gross, 0x1p63));
        }
    }
    free(methods);
}

void live_log_release(struct live_log *log)
{
    for (struct live_kept *kept = log->of; kept < log->of + LIVE_KINDS; kept++) {
        breakdown_release(&kept->by_type);
        breakdown_release(&kept->by_route);
        for (size_t age = 0; age < LIVE_AGES; age++)
            breakdown_release(&kept->by_age[age]);
        breakdown_release(&kept->origins);
        VEC_RELEASE(&kept->levels);
    }
}
