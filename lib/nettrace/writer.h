/*
 * Encodes one nettrace stream of version 4. It does no I/O: bytes collect in a buffer that the
 * caller drains. One thread at a time may use a writer.
 */
#pragma once

#include "lib/base/buf.h"
#include "lib/nettrace/event.h"

struct nettrace_writer;

/* NULL without memory. */
struct nettrace_writer *nettrace_writer_new(const struct nettrace_header *header);
void nettrace_writer_free(struct nettrace_writer *writer);
/* The id of the type with this definition (see struct nettrace_type), written on first use. */
uint32_t nettrace_writer_type(struct nettrace_writer *writer, const void *definition, size_t size);
/*
 * Writes an event as `type_id`, ignoring its type and stack_serial. Give them in time order: one
 * that is older than the last keeps its time, and readers see it where it was written.
 */
void nettrace_writer_event(struct nettrace_writer *writer, uint32_t type_id,
                           const struct nettrace_event *event);
/* Makes readers count `count` lost events, provided that the trace holds any event. */
void nettrace_writer_lost(struct nettrace_writer *writer, uint64_t count);
/* Ends the open blocks: the output so far and an end marker would make a whole trace. */
void nettrace_writer_flush(struct nettrace_writer *writer);
/* Flushes and writes the end marker. */
void nettrace_writer_finish(struct nettrace_writer *writer);
/* Finished bytes, which the caller may clear at any time. `failed` means that memory ran out. */
struct buf *nettrace_writer_output(struct nettrace_writer *writer);
/* About how large the output would be after a flush. */
size_t nettrace_writer_size(const struct nettrace_writer *writer);

/*
 * For a caller that caches work on stacks. A stack id stays valid while the era stays the same.
 * Only nettrace_writer_event, _trim, _flush and _finish start a new era.
 */
uint64_t nettrace_writer_era(const struct nettrace_writer *writer);
/* Forgets the stacks, with a sequence point, if they take too much memory. Call it between events.
 */
void nettrace_writer_trim(struct nettrace_writer *writer);
/* The id of a stack, written on first use in an era; 0 for no frames. */
uint32_t nettrace_writer_stack(struct nettrace_writer *writer, const uint64_t *frames,
                               uint32_t frame_count);
/* As nettrace_writer_event, with `stack_id` in place of the event's frames. */
void nettrace_writer_event_on_stack(struct nettrace_writer *writer, uint32_t type_id,
                                    uint32_t stack_id, const struct nettrace_event *event);
