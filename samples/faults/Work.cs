namespace Faults;

static class Work
{
    // Holds the latest object, so that the JIT cannot keep it off the heap.
    public static object? Latest;

    // Work that is measured in CPU time is the same on a busy machine.
    public static TimeSpan Cpu => Environment.CpuUsage.TotalTime;
}
