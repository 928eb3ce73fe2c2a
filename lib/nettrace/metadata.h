/* Parses the definition of an event type. */
#pragma once

#include "lib/base/error.h"
#include "lib/nettrace/event.h"

/*
 * Makes a type that owns copies of all it points to. A description of fields that cannot be
 * understood is left out, because the runtime writes some and their events are still good.
 */
struct nettrace_type *nettrace_type_parse(const uint8_t *definition, size_t size,
                                          struct error *error);
/* The same for a row of version 6, after its id. */
struct nettrace_type *nettrace_type_parse_row(const uint8_t *row, size_t size, struct error *error);
void nettrace_type_free(struct nettrace_type *type);
