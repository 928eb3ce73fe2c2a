/* Empties the threads' rings and finishes their walks. For the collector only. */
#pragma once

#include "agent/output/output.h"

struct drain_options {
    uint64_t now;
    size_t memory_limit; /* for walks that wait until the runtime has announced their code */
    bool last;           /* nothing may be left waiting */
    void (*deliver)(const struct sample *sample);
};

struct drain_result {
    size_t delivered;
    uint64_t dropped;
    uint64_t oldest_waiting; /* a sample's time, or UINT64_MAX */
};

struct drain_result drain_samples(const struct drain_options *options);
