/* speedscope's own file format, with profiles of the type `sampled`. */
#pragma once

#include "cli/export/recording.h"

/*
 * One profile of the model's stacks; or, where the recording has samples, one for each thread in
 * the order of time. `path` is as for output_file_open.
 */
bool export_speedscope(struct recording *recording, enum view view, const char *path,
                       struct error *error);
