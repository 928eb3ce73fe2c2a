// Does each kind of work on a line whose comment names it. `Lines SECONDS` spins for that long.
#pragma warning disable CS0162 // the compiler drops one await
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Lines;

static class Program
{
    const bool Disabled = false;
    static object? kept;

    static async Task Main(string[] args)
    {
        var time = TimeSpan.FromSeconds(double.Parse(args[0]));
        Action lambda = () =>
        {
            Work(time); // in the lambda
        };
        await Task.Yield();
        if (Disabled)
            await Task.Yield();
        await Resume(lambda); // the second await
        Allocate();
        Fail();
    }

    static async Task Resume(Action action)
    {
        await Task.Delay(20);
        action(); // after the await
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Work(TimeSpan time)
    {
        Spin(time / 4); // a quarter
        Spin(time * 3 / 4); // three quarters, and for a terminal [0m
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin(TimeSpan time)
    {
        using var self = Process.GetCurrentProcess();
        for (var end = self.TotalProcessorTime + time; self.TotalProcessorTime < end;)
            for (int i = 0; i < 5_000_000; i++) Volatile.Read(ref kept); // the loop
    }

    static void Allocate()
    {
        for (int i = 0; i < 2000; i++)
            kept = new byte[10_000]; // allocates
    }

    static void Fail()
    {
        try
        {
            throw new InvalidOperationException(); // throws
        }
        catch (InvalidOperationException)
        {
        }
    }
}
