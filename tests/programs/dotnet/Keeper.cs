using System.Runtime;
using System.Runtime.CompilerServices;

namespace Scenarios;

// Keeper MEGABYTES KIND [compact]: Keep holds on to that much, while Drop lets go of twenty times as
// much of the same type and size. It prints the bytes kept.
public static class Keeper
{
    static object? lastDropped;

    public static int Run(string[] args)
    {
        string kind = args[1];
        const int threads = 2;
        int length = kind is "large" ? 100_000 : kind is "pinned" ? 20_000 : 1000;
        int count = (int)(long.Parse(args[0]) * 1_000_000 / (length + 24) / threads);
        var kept = new byte[threads * count][];
        Parallel.For(0, threads, thread =>
        {
            for (int i = 0; i < count; i++)
            {
                kept[(thread * count) + i] = Keep(length, kind is "pinned");
                for (int dropped = 0; dropped < 20; dropped++)
                    Drop(length, kind is "pinned");
                if (kind is "background" && i % 2000 == 0)
                    GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            }
        });
        if (args.Contains("compact"))
        {
            GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        }
        Console.WriteLine((long)kept.Length * (length + 24));
        GC.KeepAlive(kept);
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static byte[] Keep(int length, bool pinned) => pinned ? GC.AllocateArray<byte>(length, true) : new byte[length];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Drop(int length, bool pinned) =>
        lastDropped = pinned ? GC.AllocateArray<byte>(length, true) : new byte[length];
}
