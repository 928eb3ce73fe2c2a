using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>`FreshPages COUNT` writes to that many new pages in Touch.</summary>
internal static class FreshPages
{
    private const int NoHugePages = 15;

    public static int Run(string[] args)
    {
        Touch(int.Parse(args[0]));
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static void Touch(int count)
    {
        nint page = Environment.SystemPageSize;
        nint memory = (Marshal.AllocHGlobal((count + 1) * page) + page) & -page;
        _ = Advise(memory, count * page, NoHugePages);
        for (int i = 0; i < count; i++)
        {
            Marshal.WriteByte(memory + (i * page), 1);
            if (i % 256 == 0)
            {
                Thread.Sleep(5);
            }
        }
    }

    [DllImport("libc", EntryPoint = "madvise")]
    private static extern int Advise(nint address, nint size, int advice);
}
