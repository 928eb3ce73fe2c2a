/*
 * The events of the profile `requests`. They are those of DiagnosticListeners and ActivitySources,
 * which one EventSource forwards with the properties that a filter names. Each costs by its
 * properties, and none needs the activity ids of TplEventSource, which cost at every await.
 */
#pragma once

#define DIAGNOSTIC_SOURCE_PROVIDER "Microsoft-Diagnostics-DiagnosticSource"
/* Events, and IgnoreShortCutKeywords. */
#define REQUEST_KEYWORDS 0x802
#define REQUEST_LEVEL 4
#define REQUEST_FILTER_KEY "FilterAndPayloadSpecs"

#define SERVED_EVENT "Microsoft.AspNetCore.Hosting.HttpRequestIn"
#define ROUTED_EVENT "Microsoft.AspNetCore.Routing.EndpointMatched"
#define SENT_EVENT "System.Net.Http.HttpRequestOut"
#define EF_SOURCE "Microsoft.EntityFrameworkCore"
#define EF_COMMAND_EVENT EF_SOURCE ".Database.Command.Command"
/* How the name of Npgsql's Activity for opening a connection starts. */
#define CONNECT_ACTIVITY "CONNECT"
#define SQL_CLIENT_SOURCE "SqlClientDiagnosticListener"

/*
 * K pairs a start with its end. A is the id of the Activity, and P that of its parent. M, C, H and
 * U are a method, scheme, host and path, V a route's values, Q a query, G an Activity's tags,
 * S a status, and W whether it asks for a WebSocket. No URL's query or parameter
 * is asked for.
 */
/* clang-format off */
#define IN_ACTIVITY "A=*Activity.Id;P=*Activity.ParentId"
#define SQL_CLIENT_FILTER(library) \
    SQL_CLIENT_SOURCE "/" library ".WriteCommandBefore:-K=OperationId;Q=Command.CommandText;" \
        IN_ACTIVITY "\n" \
    SQL_CLIENT_SOURCE "/" library ".WriteCommandAfter:-K=OperationId\n" \
    SQL_CLIENT_SOURCE "/" library ".WriteCommandError:-K=OperationId\n"
/* Without `Record` the Activities would be marked as sampled, which other services then obey. */
#define DRIVER_FILTER(source, events, more) \
    "[AS]" source "/" events "-Record:-K=Id;P=ParentId;G=TagObjects.*Enumerate;S=Status" more "\n"
#define DRIVERS_FILTER(events, more) \
    DRIVER_FILTER("Npgsql", events, more) DRIVER_FILTER("MySqlConnector+Execute", events, more)

/* The first line has no event: it makes the server give each request an Activity. */
#define FILTER_OF_LISTENERS \
    "Microsoft.AspNetCore/" SERVED_EVENT ":-\n" \
    "Microsoft.AspNetCore/" SERVED_EVENT ".Start:-K=*Activity.Id;M=Request.Method;" \
        "U=Request.Path.Value;W=Features.IsUpgradableRequest\n" \
    "Microsoft.AspNetCore/" ROUTED_EVENT ":-K=*Activity.Id;P=*Activity.ParentId;" \
        "U=Request.Path.Value;V=Request.RouteValues.*Enumerate\n" \
    "Microsoft.AspNetCore/" SERVED_EVENT ".Stop:-K=*Activity.Id;S=Response.StatusCode\n" \
    "HttpHandlerDiagnosticListener/" SENT_EVENT ":-\n" \
    "HttpHandlerDiagnosticListener/" SENT_EVENT ".Start:-K=*Activity.Id;P=*Activity.ParentId;" \
        "C=Request.RequestUri.Scheme;H=Request.RequestUri.Authority;" \
        "U=Request.RequestUri.AbsolutePath\n" \
    "HttpHandlerDiagnosticListener/" SENT_EVENT ".Stop:-K=*Activity.Id;S=Response.StatusCode\n" \
    SQL_CLIENT_FILTER("Microsoft.Data.SqlClient") SQL_CLIENT_FILTER("System.Data.SqlClient")

#define REQUEST_FILTER FILTER_OF_LISTENERS DRIVERS_FILTER("", "")
/* A query's start adds only its stack to what its end can tell. D is its length, in 100 ns. */
#define REQUEST_FILTER_WITHOUT_STACKS \
    FILTER_OF_LISTENERS DRIVERS_FILTER("Stop", ";D=Duration.Ticks")

/* For the drivers that tell nothing themselves, such as SQLite's. */
#define REQUEST_FILTER_OF_EF \
    EF_SOURCE "/" EF_COMMAND_EVENT "Executing:-K=CommandId;Q=Command.CommandText;" IN_ACTIVITY "\n" \
    EF_SOURCE "/" EF_COMMAND_EVENT "Executed:-K=CommandId\n" \
    EF_SOURCE "/" EF_COMMAND_EVENT "Canceled:-K=CommandId\n" \
    EF_SOURCE "/" EF_COMMAND_EVENT "Error:-K=CommandId"
/* clang-format on */

#define REQUEST_ARGUMENTS(filter) REQUEST_FILTER_KEY "=\"" filter "\""

/* What a RequestWindow event says of the time after it. */
enum request_window_state {
    REQUEST_WINDOW_CLOSED,
    REQUEST_WINDOW_OPEN,
    REQUEST_WINDOW_ENDED, /* its session has stopped */
};

/* A context that has found no listener tells of no command for this long. */
#define EF_SILENCE_NS 1000000000
