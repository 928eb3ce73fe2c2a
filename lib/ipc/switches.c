#include "lib/ipc/switches.h"

#include <stdlib.h>

#include "lib/base/macros.h"

const char *ipc_switched_off_by(const char *(*get)(const char *name))
{
    /* The runtime reads the older spelling where the newer is not set, and both as hexadecimal. */
    static const char *const switches[][2] = {
        {"DOTNET_EnableDiagnostics", "COMPlus_EnableDiagnostics"},
        {"DOTNET_EnableDiagnostics_IPC", "COMPlus_EnableDiagnostics_IPC"},
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        const char *name = switches[i][get(switches[i][0]) ? 0 : 1];
        const char *value = get(name);
        char *end;
        if (value && strtoul(value, &end, 16) == 0 && end != value)
            return name;
    }
    return NULL;
}
