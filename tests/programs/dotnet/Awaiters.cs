using System.Collections.Concurrent;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Scenarios;

/// <summary>
/// `Awaiters` works once in each rare kind of await. The Nth kind runs under the trace id that is
/// the digit N 32 times, and is awaited by a method whose name ends in Outer.
/// </summary>
internal static class Awaiters
{
    private static long sink;

    public static int Run(string[] args)
    {
        Func<Task>[] kinds = [WarmOuter, LoopOuter, StreamOuter, PostedOuter, TimeoutOuter, SleepOuter,
                              () => LocalsOuter(6), () => LocalsOuter(40), ParallelOuter];
        for (int i = 0; i < kinds.Length; i++)
        {
            var trace = ActivityTraceId.CreateFromString(new string((char)('1' + i), 32));
            using Activity activity = new Activity("kind")
                .SetParentId(trace, ActivitySpanId.CreateRandom()).Start();
            kinds[i]().Wait();
        }
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static void Work()
    {
        for (double end = ThreadClock.Seconds() + 0.15; ThreadClock.Seconds() < end;)
        {
            Thread.SpinWait(1000);
        }
    }

    private static async Task Inner()
    {
        await Task.Delay(50);
        Work();
    }

    private static async Task WarmOuter() => await Inner();

    private static async Task LoopOuter() => await LoopInner();

    // The runtime replaces its code while it runs.
    private static async Task LoopInner()
    {
        await Task.Delay(50);
        long value = 1;
        for (int i = 0; i < 200_000_000; i++)
        {
            value = (value * 31) + i;
        }
        sink += value;
    }

    private static async Task StreamOuter()
    {
        await foreach (int item in StreamInner())
        {
            sink += item;
        }
    }

    private static async IAsyncEnumerable<int> StreamInner()
    {
        await Task.Delay(50);
        Work();
        yield return 1;
    }

    private static async Task PostedOuter()
    {
        SynchronizationContext.SetSynchronizationContext(new OneThread());
        await Inner();
    }

    private static async Task TimeoutOuter() => await Inner().WaitAsync(TimeSpan.FromMinutes(5));

    private static async Task ParallelOuter()
    {
        await Parallel.ForEachAsync([1], async (_, _) => await Inner());
        await Parallel.ForAsync(0, 1, async (_, _) => await Inner());
    }

    private static async Task SleepOuter() => await SleepInner();

    private static async Task SleepInner()
    {
        await Task.Delay(50);
        Thread.Sleep(500);
    }

    private static async Task LocalsOuter(int count)
    {
        for (int i = 0; i < count; i++)
        {
            new AsyncLocal<object>().Value = i;
        }
        await Inner();
    }

    private sealed class OneThread : SynchronizationContext
    {
        private readonly BlockingCollection<(SendOrPostCallback, object?)> posted = [];

        public OneThread() => new Thread(() =>
        {
            foreach ((SendOrPostCallback callback, object? state) in posted.GetConsumingEnumerable())
            {
                callback(state);
            }
        })
        { IsBackground = true }.UnsafeStart();

        public override void Post(SendOrPostCallback callback, object? state) => posted.Add((callback, state));
    }
}
