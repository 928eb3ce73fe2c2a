/* A portable PDB: the lines of one assembly's methods. */
#pragma once

#include "lib/base/buf.h"
#include "lib/base/cursor.h"

#define PDB_ID_SIZE 20
#define PDB_TABLES 8

/* It points into the bytes that it was opened on. */
struct pdb {
    uint8_t id[PDB_ID_SIZE];
    uint32_t row_counts[64]; /* its own tables' and the assembly's */
    uint8_t wide_heaps;
    struct cursor tables[PDB_TABLES];
    struct cursor blobs;
    struct cursor guids;
};

/* All zeros where there is none. */
struct pdb_line {
    uint32_t document;
    uint32_t line;
};

bool pdb_open(struct pdb *pdb, struct cursor bytes);
/* Hidden code has the line of the statement before it, or else the method's first. */
struct pdb_line pdb_line_at(const struct pdb *pdb, uint32_t token, uint32_t il_offset);
/* One of the awaits of this MoveNext, counted from 0 as by clr_await_number. */
struct pdb_line pdb_await_line(const struct pdb *pdb, uint32_t token, uint32_t number);
/* Appends the document's path, and returns its checksum. */
struct cursor pdb_put_document(const struct pdb *pdb, uint32_t document, struct buf *path);
/* The document's text as it is stored, for source_unpack; a failed one where it is not embedded. */
struct cursor pdb_embedded_source(const struct pdb *pdb, uint32_t document);
