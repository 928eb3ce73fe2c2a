using System.Runtime.CompilerServices;

namespace Scenarios;

/// <summary>Works a little five times a second until it is killed, and prints when each beat began.</summary>
internal static class Heartbeat
{
    public static int Run(string[] _)
    {
        while (true)
        {
            long began = DateTimeOffset.UtcNow.ToUnixTimeMilliseconds();
            Beat();
            Console.WriteLine($"beat {began}");
            Thread.Sleep(190);
        }
    }

    // As in heartbeat.c, which says why it hardly reads its clock.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static ulong Beat()
    {
        ulong state = 1;
        for (double end = ThreadClock.Seconds() + 0.011; ThreadClock.Seconds() < end;)
        {
            for (int i = 0; i < 10_000_000; i++)
            {
                state = state * 6364136223846793005 + 1;
            }
        }
        return state;
    }
}
