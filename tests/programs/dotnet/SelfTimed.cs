using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;

namespace Scenarios;

/// <summary>Runs unequal phases with a sleep among them, and prints each one's times as JSON.</summary>
internal static unsafe class SelfTimed
{
    private static readonly Dictionary<string, object> Times = [];
    private static ulong sink;

    public static int Run(string[] args)
    {
        Time(ManagedLoop, 0.8);
        Time(TinyLeafCalls, 0.6);
        Time(NativeCode, 0.4);
        Time(Sleeping, 1.5);
        Time(Copying, 0.25);
        Console.WriteLine(JsonSerializer.Serialize(Times));
        return 0;
    }

    private static void Time(Action<double> phase, double seconds)
    {
        var wall = Stopwatch.StartNew();
        double start = ThreadClock.Seconds();
        phase(seconds);
        double cpu = ThreadClock.Seconds() - start;
        Times[phase.Method.Name] = new { cpu, wall = wall.Elapsed.TotalSeconds };
    }

    private static void ManagedLoop(double seconds)
    {
        for (double end = ThreadClock.Seconds() + seconds; ThreadClock.Seconds() < end;)
        {
            for (int i = 0; i < 200_000; i++)
            {
                sink = sink * 31 + 7;
            }
        }
    }

    private static void TinyLeafCalls(double seconds)
    {
        for (double end = ThreadClock.Seconds() + seconds; ThreadClock.Seconds() < end;)
        {
            for (int i = 0; i < 200_000; i++)
            {
                sink = Divide(ulong.MaxValue, sink | 3);
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static ulong Divide(ulong a, ulong b) => a / b;

    private static void NativeCode(double seconds)
    {
        self_timed_outer(seconds);
        sink++;
    }

    private static void Sleeping(double seconds)
    {
        Thread.Sleep(TimeSpan.FromSeconds(seconds));
        sink++;
    }

    private static void Copying(double seconds)
    {
        const int Size = 4 << 20;
        byte* block = (byte*)NativeMemory.AllocZeroed(2 * Size);
        for (double end = ThreadClock.Seconds() + seconds; ThreadClock.Seconds() < end;)
        {
            memcpy(block, block + Size, Size);
        }
        NativeMemory.Free(block);
    }

    [DllImport("self_timed")]
    private static extern void self_timed_outer(double seconds);

    [DllImport("libc")]
    private static extern void* memcpy(void* to, void* from, nuint size);
}
