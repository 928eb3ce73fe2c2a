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

    // Longer than a tick of a 100 Hz kernel, so that each beat is sampled. The sum is no tail call.
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static ulong Beat() => Spin.Burn(0.011) + 1;
}
