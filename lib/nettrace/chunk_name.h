/* A chunk's file name: PROGRAM_YYYYMMDDTHHMMSSZ_PID_RANDOM_SEQUENCE.nettrace.lz4[.part]. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CHUNK_NAME_SUFFIX ".nettrace.lz4"
#define CHUNK_NAME_OPEN_SUFFIX ".part"

enum {
    CHUNK_PROGRAM_SIZE = 64, /* these include the NUL */
    CHUNK_TIME_SIZE = 17,
    CHUNK_NAME_SIZE = 144,
};

struct chunk_name {
    char program[CHUNK_PROGRAM_SIZE]; /* letters, digits, and ._+- after the first */
    char time[CHUNK_TIME_SIZE];       /* when the run began; as text, it sorts by time */
    uint32_t process_id;
    uint32_t random;   /* eight hex digits */
    uint32_t sequence; /* from 1; six digits or more */
    bool open;
};

/* Names a run's first chunk, open. Characters that do not belong in `program` become '_'. */
void chunk_name_init(struct chunk_name *name, const char *program, uint64_t unix_ms,
                     uint32_t process_id, uint32_t random);
void chunk_name_format(const struct chunk_name *name, char text[CHUNK_NAME_SIZE]);
/* The RunId: what precedes _SEQUENCE, which all chunks of a run share. */
void chunk_name_run_id(const struct chunk_name *name, char text[CHUNK_NAME_SIZE]);
/* True only for a file name, without a folder, that chunk_name_format could have given. */
bool chunk_name_parse(struct chunk_name *name, const char *text);
