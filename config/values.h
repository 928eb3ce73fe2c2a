/* Switches, numbers, durations and sizes, read and written the same way in every locale. */
#pragma once

#include "config/words.h"

bool switch_parse(struct span text, bool *value, struct error *error);
bool number_parse(struct span text, uint64_t *value, struct error *error);
/* 30s, 1h30m, 1.5s, hh:mm:ss, dd:hh:mm:ss, or a bare number of seconds. */
bool duration_parse(struct span text, uint64_t *ns, struct error *error);
/* 512K, 16M, 1.5GB, 2GiB, all in powers of 1024, or a bare number of bytes. */
bool size_parse(struct span text, uint64_t *bytes, struct error *error);

#define MILLIONTHS UINT64_C(1000000)
/* 80, 0.5: a decimal number without a sign. Further digits are cut off. */
bool millionths_parse(struct span text, uint64_t *millionths);
void millionths_print(uint64_t millionths, struct buf *out);

/* These use the largest unit that gives a whole number. */
void duration_print(uint64_t ns, struct buf *out);
void size_print(uint64_t bytes, struct buf *out);
