using System.Collections;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Linq.Expressions;
using System.Net.Sockets;
using System.Runtime.CompilerServices;

namespace Scenarios;

/// <summary>`ManagedHost HAZARD` prints only what must be the same traced and untraced.</summary>
internal static class ManagedHost
{
    public static int Run(string[] args)
    {
        Action hazard = args[0] switch
        {
            "null_references" => () => OnThreads(8, DereferenceNull),
            "collections" => () => OnThreads(4, AllocateAndCollect),
            "thread_churn" => () => OnThreads(2, () => OnThreads(4, () => { })),
            "unloading" => () => OnThreads(2, CompileAndDiscard),
            "socket_timeouts" => SocketTimeouts,
            "children" => StartChild,
            "counter_listener" => ListenToCounters,
            "environment" => PrintEnvironment,
            _ => throw new ArgumentException($"no such hazard: {args[0]}"),
        };
        hazard();
        MustBeSampled();
        Console.WriteLine("done");
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static ulong MustBeSampled() => Spin.Burn(0.15) + 1;

    /// <summary>Repeats work on each thread; nested calls run it only briefly.</summary>
    private static void OnThreads(int count, Action work)
    {
        double seconds = Thread.CurrentThread.IsBackground ? 0 : 1.0 / count;
        Thread[] threads = [.. Enumerable.Range(0, count).Select(_ => new Thread(() =>
        {
            do
            {
                work();
            } while (ThreadClock.Seconds() < seconds);
        })
        { IsBackground = true })];
        Array.ForEach(threads, thread => thread.Start());
        Array.ForEach(threads, thread => thread.Join());
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int LengthOf(string? text) => text!.Length;

    private static void DereferenceNull()
    {
        try
        {
            Console.WriteLine(LengthOf(null));
        }
        catch (NullReferenceException)
        {
        }
    }

    // The runtime stops threads with a signal of its own, and rewrites their return addresses.
    private static void AllocateAndCollect()
    {
        GC.KeepAlive(Enumerable.Range(0, 2000).Select(i => i.ToString()).Order().ToList());
        GC.Collect(0);
    }

    private static void CompileAndDiscard()
    {
        var number = Expression.Parameter(typeof(int));
        var square = Expression.Lambda<Func<int, int>>(
            Expression.Multiply(number, number), number).Compile();
        GC.KeepAlive(Enumerable.Range(0, 20_000).Max(square));
        GC.Collect(0);
    }

    // The runtime restarts these waits after a signal, each time with the whole timeout.
    private static void SocketTimeouts()
    {
        var path = new UnixDomainSocketEndPoint($"\0managed-host-{Environment.ProcessId}");
        using var listener = new Socket(AddressFamily.Unix, SocketType.Stream, 0);
        using var client = new Socket(AddressFamily.Unix, SocketType.Stream, 0);
        listener.Bind(path);
        listener.Listen();
        client.Connect(path);
        client.ReceiveTimeout = 300;
        Console.WriteLine(client.Poll(TimeSpan.FromMilliseconds(300), SelectMode.SelectRead));
        client.Receive(new byte[1], SocketFlags.None, out SocketError error);
        Console.WriteLine(error);
    }

    private static void StartChild()
    {
        string program = Path.Join(AppContext.BaseDirectory, "host_static_state");
        using var child = Process.Start(new ProcessStartInfo(program) { RedirectStandardOutput = true })!;
        // The runtime passes the variables on in a random order.
        Console.WriteLine(string.Join('\n', child.StandardOutput.ReadToEnd().Split('\n').Order()));
        child.WaitForExit();
        Console.WriteLine(child.ExitCode);
    }

    private static void PrintEnvironment()
    {
        foreach (var variable in Environment.GetEnvironmentVariables().Cast<DictionaryEntry>()
            .Where(variable => (string)variable.Key != "LD_PRELOAD").OrderBy(v => (string)v.Key))
        {
            Console.WriteLine($"{variable.Key}={variable.Value}");
        }
    }

    private static void ListenToCounters()
    {
        using var listener = new CounterListener();
        Console.WriteLine(listener.Series.Task.Result);
    }

    private sealed class CounterListener : EventListener
    {
        public TaskCompletionSource<object> Series { get; } = new();

        protected override void OnEventSourceCreated(EventSource source)
        {
            if (source.Name == "System.Runtime")
            {
                EnableEvents(source, EventLevel.Informational, EventKeywords.None,
                    new Dictionary<string, string?> { ["EventCounterIntervalSec"] = "2" });
            }
        }

        protected override void OnEventWritten(EventWrittenEventArgs written)
        {
            if (written.Payload is [IDictionary<string, object> counter])
            {
                Series.TrySetResult(counter["Series"]);
            }
        }
    }
}
