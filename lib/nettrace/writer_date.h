/* UTC dates without gmtime_r, which takes the host's time zone lock and may read files. */
#pragma once

#include <stdint.h>

/* Laid out as in a trace's header. */
struct nettrace_date {
    uint16_t year;
    uint16_t month;       /* from 1 */
    uint16_t day_of_week; /* Sunday is 0 */
    uint16_t day;         /* from 1 */
    uint16_t hour;
    uint16_t minute;
    uint16_t second;
    uint16_t millisecond;
};

/* A time after the year 9999, which no reader takes, gives that year's last moment. */
struct nettrace_date nettrace_date_of(uint64_t unix_ms);
