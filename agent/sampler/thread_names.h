/* The names of the threads that have samples, from /proc. For the collector only. */
#pragma once

#include <stdint.h>

/* Told of a new name, or of NULL for a thread that has been quiet for long. */
typedef void thread_name_fn(uint32_t thread_id, const char *name);

void thread_names_see(uint32_t thread_id, uint64_t now, thread_name_fn *tell);
void thread_names_expire(uint64_t now, thread_name_fn *tell);
/* Makes each name new again, for a session that has just started. */
void thread_names_forget(void);
