/*
 * The way into an unprepared .NET process: its runtime is asked to load the library as a profiler.
 * The library starts the agent, says that it has no profiler, and stays loaded. Or it makes a
 * copy of the process.
 */
#include <string.h>

#include "lib/base/attach_request.h"
#include "loader/arrival.h"
#include "loader/copy.h"
#include "loader/real.h"
#include "loader/start.h"

HOOK uint32_t DllGetClassObject(const struct attach_request *request, const void *interface,
                                void **object);

HOOK uint32_t DllGetClassObject(const struct attach_request *request, const void *interface,
                                void **object)
{
    DEFER_TO_FIRST_COPY(DllGetClassObject, request, interface, object);
    const struct agent_api *agent;
    bool copies = memcmp(request->mark, ATTACH_COPY_MARK, sizeof request->mark) == 0;
    *object = copies ? copy_profiler_factory() : NULL;
    if (copies)
        return 0;
    if (memcmp(request->mark, ATTACH_REQUEST_MARK, sizeof request->mark) != 0)
        return ATTACH_DONE;
    int result = start_on_demand(&agent);
    if (result != 0)
        return ATTACH_FAILED | (uint32_t)-result;
    if (request->wait_ms > 0)
        agent->await_session(request->wait_ms);
    return ATTACH_DONE;
}
