/* Every report. The row `ROW(x)` stands for `x_report`, which is defined in a file of its own. */
#include "cli/report/report.h"

#define REPORTS(ROW)                                                                               \
    ROW(summary)                                                                                   \
    ROW(top)                                                                                       \
    ROW(wall)                                                                                      \
    ROW(lines)                                                                                     \
    ROW(requests)                                                                                  \
    ROW(gc)                                                                                        \
    ROW(alloc)                                                                                     \
    ROW(live)                                                                                      \
    ROW(exceptions)                                                                                \
    ROW(contention)                                                                                \
    ROW(threadpool)                                                                                \
    ROW(jit)                                                                                       \
    ROW(startup)                                                                                   \
    ROW(net)                                                                                       \
    ROW(container)                                                                                 \
    ROW(stalls)                                                                                    \
    ROW(labels)                                                                                    \
    ROW(counters)                                                                                  \
    ROW(events)

#define DECLARE(name) extern const struct report name##_report;
#define LIST(name) &name##_report,

REPORTS(DECLARE)
const struct report *const reports[] = {REPORTS(LIST) NULL};
