#pragma once

#include "cli/report/report.h"

/* What report_summary gives, and then the findings. */
extern const struct report summary_report;
