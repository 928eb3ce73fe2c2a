/* One perf event of the settings, in the best form that the kernel grants. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "config/settings.h"

struct perf_source {
    const char *name;
    struct perf_event_attr attributes;
    uint64_t sampled; /* the occurrences that its samples stood for */
};

/* Where it is refused or reduced, a note says so and names the remedy. Keeps `setting`'s name. */
bool perf_source_init(struct perf_source *source, const struct perf_event_setting *setting);
/* For a thread and those that it starts, while on one CPU. A descriptor, or -1 with errno. */
int perf_source_open(const struct perf_source *source, pid_t tid, int cpu);
/* A warning under the event's own topic. */
void perf_source_note(const char *name, const char *what, const char *why);
/* The remedy for a failure of perf_event_open. */
const char *perf_source_remedy(int code);
