#pragma once

#include "agent/session/observer.h"

/* Writes the Container event: each second while the host works, and every ten while it is idle. */
extern const struct observer container_observer;
