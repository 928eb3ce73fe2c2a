using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>The calling thread's CPU time, which a busy machine does not stretch.</summary>
internal static unsafe class ThreadClock
{
    private const int ClockThreadCpuTimeId = 3;

    public static double Seconds()
    {
        long* time = stackalloc long[2];
        _ = clock_gettime(ClockThreadCpuTimeId, time);
        return time[0] + time[1] / 1e9;
    }

    [DllImport("libc")]
    private static extern int clock_gettime(int clock, long* time);
}
