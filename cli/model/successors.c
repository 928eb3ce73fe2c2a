#include "cli/model/successors.h"

#include <stdio.h>

#include "lib/base/clock.h"

/* After a reload, the old run goes on until its last events have come. */
#define RELOAD_OVERLAP_NS ((int64_t)(3 * NS_PER_S))

struct run_key {
    uint32_t process_id;
    char program[sizeof((struct run_info *)0)->program];
};

static struct run_key key_of(const struct run_info *run, uint32_t process_id)
{
    struct run_key key = {.process_id = process_id};
    snprintf(key.program, sizeof key.program, "%s", run->program);
    return key;
}

void successors_find(struct successors *successors, const struct trace *trace,
                     const struct run_info *origin, uint64_t to_ns)
{
    VEC_FOREACH (run, &trace->runs) {
        struct run_info info;
        if (!run_info_read(&info, run, &(struct error){0}))
            continue;
        uint64_t start_ns = (uint64_t)MAX(run_info_ns_between(origin, &info), 0);
        struct run_key keys[] = {key_of(&info, 0), key_of(&info, info.process_id)};
        for (size_t i = 0; i < COUNT_OF(keys) && (to_ns == 0 || start_ns <= to_ns); i++) {
            struct map_entry *latest = map_add(&successors->starts, &keys[i], sizeof *keys, NULL);
            latest->value = MAX(latest->value, start_ns);
        }
    }
}

static int64_t latest_start(const struct successors *successors, struct run_key key)
{
    const struct map_entry *latest = map_find(&successors->starts, &key, sizeof key);
    return latest ? (int64_t)latest->value : INT64_MIN;
}

bool successors_replace(const struct successors *successors, const struct run_info *run,
                        int64_t start_ns, int64_t end_ns)
{
    return latest_start(successors, key_of(run, 0)) > end_ns ||
           latest_start(successors, key_of(run, run->process_id)) >
               MAX(start_ns + (int64_t)NS_PER_MS, end_ns - RELOAD_OVERLAP_NS);
}

void successors_release(struct successors *successors)
{
    map_release(&successors->starts);
}
