using System.Runtime.CompilerServices;

namespace Scenarios;

/// <summary>`Tangle` deadlocks on two monitors and on two Locks, and ends at the end of its input.</summary>
internal static class Tangle
{
    public static int Run(string[] args)
    {
        object left = new(), right = new();
        Barrier monitors = new(2);
        Start("monitor-a", () => CrossMonitors(left, right, monitors));
        Start("monitor-b", () => CrossMonitors(right, left, monitors));
#if NET9_0_OR_GREATER
        Lock up = new(), down = new();
        Barrier locks = new(2);
        Start("lock-a", () => CrossLocks(up, down, locks));
        Start("lock-b", () => CrossLocks(down, up, locks));
#endif
        for (int i = 0; i < 3; i++)
        {
            Start("dozer", Doze);
        }
        Console.WriteLine("ready");
        Console.In.ReadToEnd();
        return args.Length;
    }

    private static void Start(string name, ThreadStart work) =>
        new Thread(work) { Name = name, IsBackground = true }.Start();

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Doze() => Thread.Sleep(Timeout.Infinite);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void CrossMonitors(object first, object second, Barrier bothHold)
    {
        lock (first)
        {
            bothHold.SignalAndWait();
            lock (second)
            {
                Console.WriteLine("crossed");
            }
        }
    }

#if NET9_0_OR_GREATER
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void CrossLocks(Lock first, Lock second, Barrier bothHold)
    {
        lock (first)
        {
            bothHold.SignalAndWait();
            lock (second)
            {
                Console.WriteLine("crossed");
            }
        }
    }
#endif
}
