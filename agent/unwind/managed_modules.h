/* The assemblies that the runtime has announced. Times are the events'. */
#pragma once

#include "agent/unwind/code_map.h"

/* Copies `module`. False without memory. */
bool managed_modules_load(const struct managed_module *module, uint64_t time);
void managed_modules_unload(uint64_t module_id, uint64_t time);
/* The module that had this id at `time`, or NULL. Its own `module_id` is never another's. */
const struct managed_module *managed_modules_find(uint64_t module_id, uint64_t time);
void managed_modules_forget(uint64_t unloaded_before);
void managed_modules_release(void);
