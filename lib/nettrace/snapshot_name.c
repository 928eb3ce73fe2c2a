#include "lib/nettrace/snapshot_name.h"

#include <stdio.h>
#include <string.h>

#define REASON_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

void snapshot_name_format(const struct chunk_name *moment, const char *reason,
                          char text[SNAPSHOT_NAME_SIZE])
{
    chunk_name_run_id(moment, text);
    char *end = text + strlen(text);
    *end++ = '.';
    if (!*reason)
        reason = "_";
    for (size_t i = 0; reason[i] && i < SNAPSHOT_REASON_SIZE - 1; i++)
        *end++ = (char)(strchr(REASON_CHARACTERS, reason[i]) ? reason[i] : '_');
    *end = '\0';
}

bool snapshot_name_is_valid(const char *text)
{
    const char *dot = strrchr(text, '.');
    if (!dot || dot - text >= CHUNK_NAME_SIZE)
        return false;
    char first_chunk[2 * CHUNK_NAME_SIZE];
    char again[SNAPSHOT_NAME_SIZE];
    struct chunk_name moment;
    snprintf(first_chunk, sizeof first_chunk, "%.*s_000001" CHUNK_NAME_SUFFIX, (int)(dot - text),
             text);
    if (!chunk_name_parse(&moment, first_chunk))
        return false;
    snapshot_name_format(&moment, dot + 1, again);
    return strcmp(again, text) == 0;
}
