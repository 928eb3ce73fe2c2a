// Truth ROUNDS [OPTION...] is a web service that calls each of its own routes ROUNDS times, while
// compacting collections are forced. It prints "ready" when it is warm, and begins at a line on
// stdin or at its end. With 0 rounds it goes on until a further line comes.
//   http2     uses HTTP/2 for all routes, and not only for gRPC
//   light     makes requests cheap, for many trace ids
//   sockets   first uses a WebSocket and closes it, and leaves another open
//   loose     calls only the routes of Loose.cs
//   bare      gives requests no Activity
//   hazards   see Hazards.cs
using System.Diagnostics;
using System.Net;
using System.Net.WebSockets;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Truth;

int rounds = int.Parse(args[0]);
bool hasHazards = args.Contains("hazards");
if (args.Contains("light"))
{
    Hot.Steps /= 4;
}
ActivitySource.AddActivityListener(new ActivityListener
{
    ShouldListenTo = source => source.Name == "Microsoft.AspNetCore" && !args.Contains("bare"),
    Sample = (ref ActivityCreationOptions<ActivityContext> _) => ActivitySamplingResult.AllData,
});

WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
builder.Logging.SetMinimumLevel(args.Contains("bare") ? LogLevel.None : LogLevel.Warning);
builder.WebHost.ConfigureKestrel(kestrel =>
{
    kestrel.Listen(IPAddress.Loopback, 0, port => port.Protocols = HttpProtocols.Http1);
    kestrel.Listen(IPAddress.Loopback, 0, port => port.Protocols = HttpProtocols.Http2);
});
builder.Services.AddControllers();
builder.Services.AddGrpc();
builder.Services.AddHostedService<Ticker>();
WebApplication app = builder.Build();
Chains.Map(app);
Loose.Map(app);
app.MapControllers();
app.MapGrpcService<Oracle>();
app.MapGet("/plugin", Hazards.PluginRoute);
if (args.Contains("sockets"))
{
    app.UseWebSockets();
    app.Map("/socket", async context =>
    {
        using WebSocket socket = await context.WebSockets.AcceptWebSocketAsync();
        await socket.ReceiveAsync(new byte[1], CancellationToken.None);
        await socket.CloseAsync(WebSocketCloseStatus.NormalClosure, null, CancellationToken.None);
    });
}
await app.StartAsync();

string[] urls = [.. app.Urls];
HttpClient client = new(new SocketsHttpHandler { UseProxy = false });
Func<int, Task>[] calls =
[
    n => Call(n, "GET", "/direct"),
    n => Call(n, "GET", $"/await/{n}?secret={n}"),
    n => Call(n, "GET", "/first"),
    n => Call(n, "GET", "/resumed"),
    n => Call(n, "GET", "/delay"),
    n => Call(n, "POST", $"/run/n{n}"),
    n => Call(n, "PUT", $"/run/n{n}"),
    n => Call(n, "GET", "/all"),
    n => Call(n, "GET", "/value"),
    n => Call(n, "GET", "/pooled"),
    n => Call(n, "GET", "/red"),
    n => Call(n, "GET", $"/group/{n}/blue"),
    n => Task.WhenAll(Call(n, "GET", "/handed"), Call(n + 1, "GET", "/hand")),
    n => Call(n, "GET", "/orphan"),
    n => Call(n, "GET", $"/api/orders/{n}"),
    n => Call(n, "POST", "/truth.Oracle/GrpcAsk", isGrpc: true),
    n => Task.FromResult(Ticker.Turns.Release()),
    n => hasHazards ? Call(n, "GET", "/plugin") : Task.CompletedTask,
];

if (args.Contains("loose"))
{
    calls = [n => Call(n, "GET", "/left"), n => Call(n, "GET", "/right"), n => Call(n, "GET", "/early")];
    ThreadPool.SetMinThreads(16, 16); // so that a parallel loop finds helpers
    await Task.Delay(1);
    Loose.InMain();
}

int steps = Hot.Steps, begun = 0;
Hot.Steps = 0;
await Task.WhenAll(calls.Select(call => call(0)));
Console.WriteLine("ready");
await Task.Run(Console.ReadLine);
ClientWebSocket closed = new(), open = new();
if (args.Contains("sockets"))
{
    Uri address = new(urls[0].Replace("http", "ws", StringComparison.Ordinal) + "/socket");
    await open.ConnectAsync(address, client, CancellationToken.None);
    await closed.ConnectAsync(address, client, CancellationToken.None);
    await closed.CloseAsync(WebSocketCloseStatus.NormalClosure, null, CancellationToken.None);
}
Hot.Steps = steps;
Hazards.Repeat(Hazards.Compact);
if (hasHazards)
{
    Hazards.Start();
}
Task stop = rounds == 0 ? Task.Factory.StartNew(Console.ReadLine, TaskCreationOptions.LongRunning)
                        : Task.Delay(Timeout.Infinite);
await Task.WhenAll(Enumerable.Range(0, 4).Select(Load));
Console.WriteLine($"done: {begun} calls, {GC.CollectionCount(2)} full collections");
GC.KeepAlive(open);
if (hasHazards)
{
    Hazards.Crash();
}

async Task Load(int _)
{
    while (!stop.IsCompleted && Interlocked.Increment(ref begun) is int n &&
           (rounds == 0 || n <= rounds * calls.Length))
    {
        await calls[n % calls.Length](n / calls.Length);
    }
}

async Task Call(int number, string method, string path, bool isGrpc = false)
{
    bool isHttp2 = isGrpc || args.Contains("http2");
    using HttpRequestMessage request = new(new HttpMethod(method), urls[isHttp2 ? 1 : 0] + path)
    {
        Version = isHttp2 ? HttpVersion.Version20 : HttpVersion.Version11,
        VersionPolicy = HttpVersionPolicy.RequestVersionExact,
        Content = isGrpc ? new ByteArrayContent(new byte[5]) { Headers = { ContentType = new("application/grpc") } } : null,
    };
    string trace = number % 2 == 0 ? Hot.MarkedTrace : ActivityTraceId.CreateRandom().ToString();
    request.Headers.Add("traceparent", $"00-{trace}-b7ad6b7169203331-01");
    using HttpResponseMessage response = (await client.SendAsync(request)).EnsureSuccessStatusCode();
    if (isGrpc && response.TrailingHeaders.GetValues("grpc-status").Single() != "0")
    {
        throw new InvalidOperationException("the gRPC call failed");
    }
}
