/*
 * Keeps the counts and cooldowns of the settings' triggers, so that a reload arms again only those
 * that it changes. For the collector only.
 */
#pragma once

#include "agent/trigger/gate.h"

/* Forgets all but these. */
void history_keep(const struct trigger *triggers, size_t count);
/* All zeros for one that has not fired. */
struct gate history_recall(const struct trigger *trigger);
void history_add_firing(const struct trigger *trigger, uint64_t time);
