/*
 * The progress line, on stderr where that is a terminal. The program writes to the same terminal,
 * so the line stands at the right edge and the cursor stays where the program left it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *chunks; /* the folder */
    bool wanted;
    int shown_width;
};

void progress_init(struct progress *progress, const char *chunks, bool wanted);
void progress_show(struct progress *progress, uint64_t elapsed_ns);
void progress_erase(struct progress *progress);
