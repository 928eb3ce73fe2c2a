namespace Faults;

// A cache that nothing ever leaves. The forced collections stand for hours of running.
static class Leak
{
    static readonly List<byte[]> Cache = [];

    public static void Run()
    {
        for (int round = 0; round < 6; round++)
        {
            for (int i = 0; i < 2_000; i++)
                RememberResponse();
            GC.Collect();
        }
    }

    static void RememberResponse() => Cache.Add(new byte[5_000]);
}
