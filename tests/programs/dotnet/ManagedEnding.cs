using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>`ManagedEnding HOW` works, prints "ready", and ends in that way.</summary>
internal static class ManagedEnding
{
    public static int Run(string[] args)
    {
        // What a service's host does: it takes the signal, and returns from Main.
        using var stopping = new ManualResetEventSlim();
        using var graceful = args[0] != "graceful" ? null : PosixSignalRegistration.Create(
            PosixSignal.SIGTERM, context => { context.Cancel = true; stopping.Set(); });

        ManagedHost.MustBeSampled();
        Console.WriteLine("ready");
        switch (args[0])
        {
            case "exit":
                Environment.Exit(3);
                break;
            case "unhandled":
                ThrowFatal();
                break;
            case "unhandled_on_thread":
                new Thread(ThrowFatal).Start();
                break;
            case "fail_fast":
                Environment.FailFast("giving up");
                break;
            case "overflow":
                return Overflow(0);
            case "fault":
                return (int)strlen(8);
            case "flood":
                Flood();
                break;
        }
        stopping.Wait();
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void ThrowFatal() => throw new InvalidDataException("the last straw");

    private static int Overflow(int depth) => Overflow(depth + 1) + 1;

    private static void Flood()
    {
        using var source = new EventSource("Scenarios-Ending");
        for (long i = 0; ; i++)
        {
            source.Write("Drop", new { Text = Guid.NewGuid().ToString() });
            if (i == 300_000)
            {
                Console.WriteLine("flooding");
            }
        }
    }

    [DllImport("libc")]
    private static extern nint strlen(nint text);
}
