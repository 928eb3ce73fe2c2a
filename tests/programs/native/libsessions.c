// Starts one more session in a preloaded host, through the loader's bridge.
#include <dlfcn.h>

#include "loader/bridge.h"

int start_session(const char *agent_path, const char *settings);

int start_session(const char *agent_path, const char *settings)
{
    void *library = dlopen(agent_path, RTLD_NOW | RTLD_NOLOAD);
    const struct agent_api *agent = library ? dlsym(library, AGENT_ENTRY) : NULL;
    return agent && agent->add_session(settings);
}
