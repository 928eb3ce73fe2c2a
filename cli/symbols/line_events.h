/* Lines as events, with which a trace needs no PDB and no DWARF. */
#pragma once

#include "cli/symbols/source_lines.h"
#include "lib/events/known_events.h"
#include "lib/nettrace/event.h"

/* An event of another role, or a malformed one, is ignored. */
void line_events_take(struct source_lines *lines, enum event_role role,
                      const struct nettrace_event *event);
/* Appends a whole nettrace stream of the lines that no event told, if there are any. */
void line_events_write(const struct source_lines *lines, uint32_t process_id, uint64_t timestamp,
                       struct buf *out);
