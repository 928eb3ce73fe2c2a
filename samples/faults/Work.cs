namespace Faults;

static class Work
{
    // Holds the latest object, so that the JIT cannot keep it off the heap.
    public static object? Latest;

    // Work that is measured in CPU time is the same on a busy machine.
    public static TimeSpan Cpu => TimeSpan.FromMicroseconds(clock());

    [System.Runtime.InteropServices.DllImport("libc")]
    private static extern long clock();
}
