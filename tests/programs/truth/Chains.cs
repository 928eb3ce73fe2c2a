using System.Runtime.CompilerServices;
using System.Threading.Channels;
using Grpc.Core;
using Microsoft.AspNetCore.Mvc;

namespace Truth;

static class Chains
{
    static readonly Channel<TaskCompletionSource> waiting = Channel.CreateUnbounded<TaskCompletionSource>();

    public static void Map(WebApplication app)
    {
        app.MapGet("/direct", Direct);
        app.MapGet("/await/{id:int}", AwaitOuter);
        app.MapGet("/first", FirstOuter);
        app.MapGet("/resumed", ResumedOuter);
        app.MapGet("/delay", DelayOuter);
        app.MapPost("/run/{name}", RunOuter);
        app.MapPut("/run/{name}", RunAsyncOuter);
        app.MapGet("/all", AllOuter);
        app.MapGet("/value", ValueOuter);
        app.MapGet("/pooled", PooledOuter);
        app.MapGet("/red", RedOuter);
        app.MapGroup("/group/{g}").MapGet("/blue", BlueOuter);
        app.MapGet("/handed", HandedOuter);
        app.MapGet("/hand", HandOver);
        app.MapGet("/orphan", OrphanStarter);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static string Direct()
    {
        Hot.InDirect();
        return "";
    }

    static async Task AwaitOuter(int id) => await AwaitMiddle();

    static async Task<int> AwaitMiddle() => await AwaitInner().ConfigureAwait(false);

    static async Task<int> AwaitInner()
    {
        await Task.Yield();
        Hot.InAwait();
        return 1;
    }

    static async Task FirstOuter()
    {
        await Task.Yield();
        await FirstInner();
    }

    // It has no box yet.
    static async Task FirstInner()
    {
        Hot.InFirstRun();
        await Task.Yield();
    }

    static async Task ResumedOuter() => await ResumedMiddle();

    // It goes on while what it awaited is still on the thread's stack, and is no caller.
    static async Task ResumedMiddle()
    {
        await ResumedCallee();
        Hot.InResumed();
    }

    static async Task ResumedCallee() => await Task.Delay(1);

    static async Task DelayOuter() => await DelayInner();

    static async Task DelayInner()
    {
        await Task.Delay(1);
        Hot.InDelay();
    }

    static async Task RunOuter(string name) => await Task.Run(RunBody);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int RunBody()
    {
        Hot.InRun();
        return 1;
    }

    static async Task RunAsyncOuter(string name) => await Task.Run(RunAsyncBody);

    static async Task RunAsyncBody()
    {
        await Task.Yield();
        Hot.InRunAsync();
    }

    static async Task AllOuter() => await Task.WhenAll(AllLeft(), AllRight());

    static async Task AllLeft()
    {
        await Task.Yield();
        Hot.InLeft();
    }

    static async Task AllRight()
    {
        await Task.Delay(1);
        Hot.InRight();
    }

    static async Task ValueOuter() => await ValueMiddle();

    static async ValueTask ValueMiddle() => await ValueInner();

    static async ValueTask<int> ValueInner()
    {
        await Task.Yield();
        Hot.InValue();
        return 1;
    }

    static async Task PooledOuter() => await PooledMiddle();

    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder))]
    static async ValueTask PooledMiddle() => await PooledInner();

    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder<>))]
    static async ValueTask<int> PooledInner()
    {
        await Task.Yield();
        Hot.InPooled();
        return 1;
    }

    // Two routes share these methods' code.
    static async Task RedOuter() => await SharedMiddle("red", Hot.InRed);

    static async Task BlueOuter() => await SharedMiddle(new Version(), Hot.InBlue);

    static async Task<T> SharedMiddle<T>(T value, Action work)
    {
        await SharedInner(work);
        return value;
    }

    public static async Task SharedInner(Action work)
    {
        await Task.Yield();
        work();
    }

    static async Task HandedOuter() => await HandedInner();

    // It goes on inside another request's call.
    static async Task HandedInner()
    {
        TaskCompletionSource turn = new();
        _ = Task.Delay(1).ContinueWith(_ => waiting.Writer.TryWrite(turn));
        await turn.Task;
        Hot.InHanded();
    }

    static async Task HandOver() => (await waiting.Reader.ReadAsync()).SetResult();

    static void OrphanStarter() => _ = OrphanBody();

    // It outlives its request, whose connection serves another by then.
    static async Task OrphanBody()
    {
        await Task.Delay(2);
        Hot.InOrphan();
    }

    public static async Task PluginOuter(Action work) => await SharedInner(work);
}

[ApiController]
[Route("api/orders")]
public class OrdersController : ControllerBase
{
    [HttpGet("{id}")]
    public async Task<int> MvcAction(int id)
    {
        await Chains.SharedInner(Hot.InMvc);
        return id;
    }
}

// What protoc would make of a service with one method, whose messages are bytes.
[BindServiceMethod(typeof(Oracle), nameof(BindService))]
public class Oracle
{
    static readonly Marshaller<byte[]> bytes = new(value => value, value => value);

    public static void BindService(ServiceBinderBase binder, Oracle? service) => binder.AddMethod(
        new Method<byte[], byte[]>(MethodType.Unary, "truth.Oracle", nameof(GrpcAsk), bytes, bytes),
        (UnaryServerMethod<byte[], byte[]>?)null);

    public virtual async Task<byte[]> GrpcAsk(byte[] request, ServerCallContext context)
    {
        await Chains.SharedInner(Hot.InGrpc);
        return request;
    }
}

class Ticker : BackgroundService
{
    public static readonly SemaphoreSlim Turns = new(0);

    protected override async Task ExecuteAsync(CancellationToken stopping)
    {
        while (true)
        {
            await Turns.WaitAsync(stopping);
            await Chains.SharedInner(Hot.InBackground);
        }
    }
}
