using System.Diagnostics;
using System.Runtime.CompilerServices;
using Service;

namespace Workloads;

internal static class Work
{
    private static readonly Shop Shop = new(orderCount: 1_000);

    /// <summary>The share of wall time in gaps of over a microsecond between two readings of the
    /// clock.</summary>
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    public static double LostShare(double seconds, int depth)
    {
        if (depth > 0)
        {
            return Math.Abs(LostShare(seconds, depth - 1));
        }
        long gap = Stopwatch.Frequency / 1_000_000, lost = 0;
        long start = Stopwatch.GetTimestamp(), last = start;
        for (long end = start + (long)(seconds * Stopwatch.Frequency); last < end;)
        {
            long now = Stopwatch.GetTimestamp();
            lost += now - last > gap ? now - last : 0;
            last = now;
        }
        return (double)lost / (last - start);
    }

    public static double JsonAndLinq(double seconds) => PerSecond(seconds,
                                                                  () =>
                                                                  {
                                                                      Shop.CopyRecentOrders();
                                                                      Shop.BestCustomers();
                                                                  });

    public static double Storm(double seconds) => PerSecond(seconds, () =>
                                                                     {
                                                                         Shop.PrintInvoice();
                                                                         Shop.CountRejectedOrders();
                                                                     });

    private static double PerSecond(double seconds, Action step)
    {
        var clock = Stopwatch.StartNew();
        long steps = 0;
        for (; clock.Elapsed.TotalSeconds < seconds; steps++)
        {
            step();
        }
        return steps / clock.Elapsed.TotalSeconds;
    }
}
