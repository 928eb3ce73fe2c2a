#pragma once

#include <dlfcn.h>

#include "tests/hosts/host.h"

static inline void use_plugin(const char *name, long rounds)
{
    void *plugin = dlopen(name, RTLD_NOW);
    CHECK(plugin);
    void (*run)(long) = (void (*)(long))dlsym(plugin, "plugin_run");
    CHECK(run);
    run(rounds);
    CHECK(dlclose(plugin) == 0);
}
