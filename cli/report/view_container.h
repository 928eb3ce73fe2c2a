/* The parts of `report container` that the summary shows too. */
#pragma once

#include "cli/report/views.h"

/* Limits, CPU, throttling, memory, pressure, threads and descriptors. */
view_fn view_container_figures;
/* How near the memory limit the last reading was, and what grew before it. */
view_fn view_container_ending;
