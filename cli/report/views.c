#include "cli/report/report.h"

const struct report *const view_reports[] = {NULL};
