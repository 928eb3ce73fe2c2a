/* The collector thread, and what the host's threads may ask of it. See struct agent_api. */
#pragma once

#include <stdatomic.h>

#include "config/settings.h"
#include "loader/bridge.h"

/* Set for good when a signal is ending the process. */
extern atomic_bool collector_host_is_dying;

/* Starts the first session, taking over `settings`, and the thread. */
bool collector_start(const struct loader_services *services, struct settings *settings);
/* From any thread: one more session, which takes over `settings`. */
bool collector_add_session(struct settings *settings);
bool collector_wants_runtime(void);

void collector_pause(void);
void collector_resume(void);
void collector_finish(enum ending ending, int code);
void collector_carry_on(void);
