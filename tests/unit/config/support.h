#pragma once

#include "config/load.h"
#include "tests/unit/unit.h"

/* These fail the test where the text does not load. */
void load(struct settings *settings, const char *text);
/* Valid until the next call. */
const char *normal_form_of(const void *bytes, size_t size);
void assert_same_settings(const char *text, const char *clean);
/* The normal form has this whole line. */
void assert_gives(const char *text, const char *line);

void assert_refused(const char *text, const char *part_of_message);
void assert_contains(const char *text, const char *part);
