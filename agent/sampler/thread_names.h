/* The names of the threads that have samples, from /proc. For the collector only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Told of a new name, or of NULL for a thread that has been quiet for long. */
typedef void thread_name_fn(uint32_t thread_id, const char *name);

void thread_names_see(uint32_t thread_id, uint64_t now, thread_name_fn *tell);
/* Reads again the names of young threads, which may have no more samples, and drops quiet ones. */
void thread_names_settle(uint64_t now, bool last, thread_name_fn *tell);
/* Makes each name new again, for a session that has just started. */
void thread_names_forget(void);
