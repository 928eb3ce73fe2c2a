using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>
/// `Sandwich DEPTH COUNT` raises events under managed, DEPTH native, and managed frames: COUNT
/// exceptions and events of its own, an allocation and a lock wait. `Sandwich flood THREADS COUNT`
/// has each thread write COUNT events; with a COUNT of 0 they still write as the program ends.
/// `Sandwich wait` prints a line and reads one.
/// </summary>
internal static class Sandwich
{
    [EventSource(Name = "Deli")]
    private sealed class Deli : EventSource
    {
        [Event(1)]
        public void Served(int number) => WriteEvent(1, number);
    }

    private delegate int Callback();

    private static readonly Deli Log = new();

    [DllImport("trampoline", EntryPoint = "trampoline_bounce")]
    private static extern int Bounce(int depth, Callback callback);

    public static int Run(string[] args)
    {
        if (args[0] == "wait")
        {
            Console.WriteLine("waiting");
            Console.ReadLine();
            return 0;
        }
        if (args[0] == "flood")
        {
            Flood(int.Parse(args[1]), int.Parse(args[2]));
            return 0;
        }
        return Bounce(int.Parse(args[0]), () => Filling(int.Parse(args[1])));
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static int Filling(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Log.Served(i);
            try
            {
                throw new FormatException();
            }
            catch (FormatException)
            {
            }
        }
        GC.KeepAlive(new Guid[100_000]);

        object gate = new();
        using var held = new ManualResetEventSlim();
        new Thread(() => Hold(gate, held)).Start();
        held.Wait();
        lock (gate)
        {
            return 0;
        }
    }

    private static void Hold(object gate, ManualResetEventSlim held)
    {
        lock (gate)
        {
            long before = Monitor.LockContentionCount;
            held.Set();
            for (int i = 0; i < 1000 && Monitor.LockContentionCount == before; i++)
            {
                Thread.Sleep(10);
            }
            Thread.Sleep(20);
        }
    }

    private static void Flood(int threadCount, int count)
    {
        var threads = Enumerable.Range(0, threadCount).Select(_ => new Thread(() =>
        {
            for (int i = 0; count == 0 || i < count; i++)
            {
                Log.Served(i);
            }
        })
        { IsBackground = true }).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join(count == 0 ? 10 : Timeout.Infinite));
    }
}
