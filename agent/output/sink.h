/*
 * Where one output's bytes go: the collector submits them, and the writer thread makes files of
 * them. A chunk that fails is given up, since its later parts lean on the names in earlier ones;
 * the collector sees that and begins another.
 */
#pragma once

#include <stdatomic.h>

#include "agent/output/chunk.h"
#include "agent/output/chunk_file.h"
#include "agent/output/compressor.h"
#include "agent/output/output.h"

enum sink_failure {
    SINK_DISK_FULL,
    SINK_DELETED,
    SINK_FILE_SIZE_LIMIT,
    SINK_UNWRITABLE,
    SINK_OUT_OF_MEMORY,
    SINK_FAILURE_COUNT,
};

#define SINK_RATIO_ONE 1024U

/* Whole nettrace blocks, which become one LZ4 frame. */
struct sink_part {
    uint32_t sequence;
    bool ends_chunk;
    bool in_flood; /* so the host's CPU matters more than a fifth of the size */
    struct tally tally;
    const uint8_t *bytes;
    size_t size;
};

struct sink {
    /* These never change. */
    struct folder folder;
    struct chunk_name run;
    void (*chunk_closed)(const char *path, uint64_t size);
    struct output_outlet *outlet;
    atomic_bool *released;

    /* The collector adds and the writer thread subtracts. */
    _Atomic size_t backlog;
    /* The writer thread adds and the collector takes. */
    _Atomic uint64_t lost_events[SINK_FAILURE_COUNT];
    _Atomic uint64_t lost_samples[SINK_FAILURE_COUNT];
    /* The writer thread sets these, and the collector reads them. */
    _Atomic uint32_t failed_sequence;
    _Atomic uint32_t crowded_sequence; /* a chunk that should close before its size or time */
    _Atomic uint32_t ratio;            /* of bytes on disk to bytes encoded, in the latest chunk */

    /* The writer thread's own. */
    struct chunk_file file;
    uint64_t encoded_size; /* of what is in the file */
    struct tally written;  /* likewise */
    enum sink_failure failure;
    unsigned warned;    /* a bit for each enum sink_failure */
    bool checked_cap;   /* at least once */
    uint64_t allowance; /* bytes that may be written before the next look at the folder */
};

/* On the collector. False without memory. */
bool sink_init(struct sink *sink, const struct output_options *options);
/* The Cause of a Loss event. */
const char *sink_failure_cause(enum sink_failure failure);

/* On the writer thread. */
void sink_write(struct sink *sink, struct compressor *compressor, const struct sink_part *part);
/* Closes a chunk that is still open, as far as it got. */
void sink_release(struct sink *sink, struct compressor *compressor);
