/* Runs the sections [trigger.NAME] of a session's settings. */
#pragma once

#include "agent/session/observer.h"

extern const struct observer triggers_observer;
