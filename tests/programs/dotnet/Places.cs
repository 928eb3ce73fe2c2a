using System.Runtime.CompilerServices;
using System.Runtime.Loader;

namespace Scenarios;

/// <summary>
/// `Places Tiered|Replaced|Collectible` prints the seconds that five loops of one optimised method
/// took, of which three were inlined. `Places Events` raises events in inlined methods, and
/// with `later` does so when its input ends.
/// </summary>
internal static class Places
{
    private const MethodImplOptions Inline = MethodImplOptions.AggressiveInlining;
    private const long Turns = 60_000_000;
    private static readonly double[] Seconds = new double[5];
    private static readonly object Gate = new();
    private static double last;
    private static byte[]? kept;

    public static int Run(string[] args)
    {
        if (args[0] == "Collectible")
        {
            var copy = new AssemblyLoadContext("copy", isCollectible: true)
                .LoadFromAssemblyPath(typeof(Places).Assembly.Location);
            string[] tiered = ["Tiered"];
            return (int)copy.GetType("Scenarios.Places")!.GetMethod("Run")!.Invoke(null, [tiered])!;
        }
        if (args[0] == "Events")
        {
            if (args is [_, "later"])
            {
                Console.WriteLine("ready");
                _ = Console.ReadLine();
            }
            Events();
            return 0;
        }
        for (int i = 0; i < 1500 && args[0] == "Tiered"; i++)
        {
            Tiered(1);
            Thread.Sleep(i % 2);
        }
        RunUntilSampled();
        _ = args[0] == "Tiered" ? Tiered(Turns) : Replaced(); // the call
        Console.WriteLine(string.Join(' ', Seconds));
        return 0;
    }

    /// <summary>A sample weighs all CPU time since the last, which must not reach the first loop.</summary>
    private static void RunUntilSampled()
    {
        double end = ThreadClock.Seconds() + 0.03;
        while (ThreadClock.Seconds() < end)
            Thread.SpinWait(100);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Lap(int index)
    {
        double now = ThreadClock.Seconds();
        if (index >= 0)
            Seconds[index] = now - last;
        last = now;
    }

    [MethodImpl(Inline)]
    private static long Parse(long sum, long turns)
    {
        for (long i = 0; i < turns; i++) sum = (sum * 31 + i) * sum; // loop 0
        return sum;
    }

    [MethodImpl(Inline)]
    private static long Hash(long sum, long turns)
    {
        for (long i = 0; i < turns; i++) sum = (sum * 33 ^ i) * sum; // loop 1
        return sum;
    }

    [MethodImpl(Inline)]
    private static long Store(long sum, long turns)
    {
        sum = Hash(sum, 2 * turns); // calls Hash
        Lap(1);
        for (long i = 0; i < turns; i++) sum = (sum * 37 - i) * sum; // loop 2
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Tiered(long turns)
    {
        Lap(-1);
        long sum = Parse(turns, 3 * turns); // Tiered calls Parse
        Lap(0);
        sum = Store(sum, turns); // Tiered calls Store
        Lap(2);
        for (long i = 0; i < 2 * turns; i++) sum = (sum * 41 + i) * sum; // Tiered's loop 3
        Lap(3);
        for (long i = 0; i < turns; i++) sum = (sum * 43 ^ i) * sum; // Tiered's loop 4
        Lap(4);
        return sum;
    }

    /// <summary>It is called once, so its brief rounds can only replace it on the stack.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Replaced()
    {
        long sum = 0;
        for (int round = 20_000; round >= 0; round--)
        {
            long turns = round > 0 ? 2 : Turns;
            Lap(-1);
            sum = Parse(sum, 3 * turns); // Replaced calls Parse
            Lap(0);
            sum = Store(sum, turns); // Replaced calls Store
            Lap(2);
            for (long i = 0; i < 2 * turns; i++) sum = (sum * 41 + i) * sum; // Replaced's loop 3
            Lap(3);
            for (long i = 0; i < turns; i++) sum = (sum * 43 ^ i) * sum; // Replaced's loop 4
            Lap(4);
        }
        return sum;
    }

    [MethodImpl(Inline)]
    private static void Allocate()
    {
        kept = new byte[200_000]; // allocates
    }

    [MethodImpl(Inline)]
    private static void Refuse(int number)
    {
        if (number >= 0)
            throw new InvalidOperationException(); // throws
    }

    [MethodImpl(Inline)]
    private static void Enter()
    {
        Monitor.Enter(Gate); // waits for the lock
        Monitor.Exit(Gate);
    }

    [MethodImpl(Inline)]
    private static void Nap()
    {
        Thread.Sleep(20); // sleeps
        kept = null;
    }

    /// <summary>The runtime maps nothing between its first statement and the call of Doze.</summary>
    [MethodImpl(Inline)]
    private static int Clamp(int number)
    {
        kept = null;
        return Math.Min(number, 5);
    }

    /// <summary>It has no statement that the runtime would map.</summary>
    [MethodImpl(Inline)]
    private static int Fetch(int number) => Query(number) + 1; // calls Query

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Doze(int number) => last += Query(number);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Query(int number)
    {
        Thread.Sleep(20);
        return number;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static void Events()
    {
        for (int i = 0; i < 10; i++)
        {
            try
            {
                Refuse(i); // calls Refuse
            }
            catch (InvalidOperationException)
            {
                Thread.Sleep(20); // in a funclet
            }
            Allocate();
            using var held = new SemaphoreSlim(0);
            new Thread(() => Hold(held)).Start();
            held.Wait();
            Enter(); // calls Enter
            Nap(); // calls Nap
            Doze(Clamp(i)); // calls Doze
            last += Fetch(i); // calls Fetch
        }
    }

    private static void Hold(SemaphoreSlim held)
    {
        lock (Gate)
        {
            held.Release();
            Thread.Sleep(30);
        }
    }
}
