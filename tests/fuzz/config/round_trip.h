#pragma once

#include "config/settings.h"

/* Aborts unless the normal form of `settings` loads, and gives the same providers and paths. */
void check_round_trip(const struct settings *settings);
