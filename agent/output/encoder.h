/* Turns records, in time order, into a run's chunks, and decides where one ends. */
#pragma once

#include "agent/output/journal.h"
#include "agent/output/relay.h"
#include "agent/output/sink.h"

enum record_kind {
    RECORD_EVENT,  /* as relay_queue makes it */
    RECORD_SAMPLE, /* a struct sample, followed by its frames */
};

struct encoder {
    const struct settings *settings;
    char *program;
    uint32_t flags;
    uint64_t size_limit; /* of a chunk on disk */
    size_t part_size;    /* what may collect between flushes before it goes to the writer thread */
    struct sink *sink;

    struct chunk chunk;
    struct buf *bytes;  /* the open chunk's output */
    uint64_t began_at;  /* the chunk's time at its start */
    uint64_t sent_size; /* of the open chunk, before compression */
    struct names names;
    struct timeline timeline;
    struct relay relay;
    struct journal journal;
};

/* `encoder` is all zeros. False without memory; release it either way. */
bool encoder_init(struct encoder *encoder, const struct output_options *options);
void encoder_release(struct encoder *encoder);
/* Writes the record or counts it as lost. Either way it may then leave the queue. */
void encoder_write(struct encoder *encoder, const struct pending_record *record);
/* Sends all so far to the disk; nothing older than `time` is expected any more. May rotate. */
void encoder_flush(struct encoder *encoder, uint64_t time);
/* Closes the run's last chunk. */
void encoder_finish(struct encoder *encoder, uint64_t time, const char *how, int code);
