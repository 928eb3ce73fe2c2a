/* The counters of System.Runtime, which can be named without asking a process. */
#pragma once

#include <stdint.h>

struct known_counter {
    const char *name;
    const char *unit;
    uint32_t since;          /* the runtime's major version */
    const char *description; /* of an EventCounter, the name that it has in files */
};

/* Each ends with one that has no name. */
extern const struct known_counter known_event_counters[];
extern const struct known_counter known_instruments[];
