/* The EventPipe session that names managed code, which all sessions share. For the collector. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Does nothing where it runs already. What an earlier one missed is asked for in a rundown. */
void names_feed_start(uint32_t buffer_mb, size_t queue_limit);
/* Returns whether more may come. */
bool names_feed_pump(void);
/* Whether the names of earlier methods are still on their way. */
bool names_feed_is_behind(void);
void names_feed_stop(void);
void names_feed_abandon(void);
