/*
 * Encodes one nettrace stream of version 6, which can hold many processes. It does no I/O: bytes
 * collect in a buffer that the caller drains.
 */
#pragma once

#include "lib/base/buf.h"
#include "lib/nettrace/event.h"

struct nettrace6_writer;

/* NULL without memory. The header's process is left out: each event names its own. */
struct nettrace6_writer *nettrace6_writer_new(const struct nettrace_header *header);
void nettrace6_writer_free(struct nettrace6_writer *writer);
/* The id of an equal type, written on first use. */
uint32_t nettrace6_writer_type(struct nettrace6_writer *writer, const struct nettrace_type *type);
/* Writes an event as `type_id`. Give them in time order, as for nettrace_writer_event. */
void nettrace6_writer_event(struct nettrace6_writer *writer, uint32_t type_id,
                            const struct nettrace_event *event);
/* Makes readers count `count` lost events, provided that the trace holds any event. */
void nettrace6_writer_lost(struct nettrace6_writer *writer, uint64_t count);
void nettrace6_writer_finish(struct nettrace6_writer *writer);
/* Finished bytes, which the caller may clear at any time. `failed` means that memory ran out. */
struct buf *nettrace6_writer_output(struct nettrace6_writer *writer);
