using System.Runtime.CompilerServices;

namespace Scenarios;

/// <summary>`Spin [SECONDS]` prints "ready", uses that much CPU time in Burn, and prints "done".</summary>
internal static class Spin
{
    public static int Run(string[] args)
    {
        Console.WriteLine("ready");
        Burn(args.Length > 0 ? double.Parse(args[0]) : 0.3);
        Console.WriteLine("done");
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static ulong Burn(double seconds)
    {
        ulong state = 1;
        for (double end = ThreadClock.Seconds() + seconds; ThreadClock.Seconds() < end;)
        {
            for (int i = 0; i < 200_000; i++)
            {
                state = state * 6364136223846793005 + 1;
            }
        }
        return state;
    }
}
