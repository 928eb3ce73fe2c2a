#include "agent/runtime/diagnostics_switch.h"

#include <stdlib.h>

#include "agent/session/notes.h"

bool diagnostics_switched_on(void)
{
    /* The runtime reads the older spelling where the newer is not set, and both as hexadecimal. */
    static const char *const switches[][2] = {
        {"DOTNET_EnableDiagnostics", "COMPlus_EnableDiagnostics"},
        {"DOTNET_EnableDiagnostics_IPC", "COMPlus_EnableDiagnostics_IPC"},
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        const char *name = switches[i][getenv(switches[i][0]) ? 0 : 1];
        const char *value = getenv(name);
        char *end;
        if (value && strtoul(value, &end, 16) == 0 && end != value) {
            notes_add(LOG_LEVEL_WARN, "runtime",
                      "%s=0 turns off the runtime's events and the names of managed frames; "
                      "unset it to get them",
                      name);
            return false;
        }
    }
    return true;
}
