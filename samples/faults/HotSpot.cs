namespace Faults;

// A quadratic search takes nearly all the CPU time.
static class HotSpot
{
    public static void Run()
    {
        int[] orders = Enumerable.Range(0, 3_000).ToArray();
        TimeSpan end = Work.Cpu + TimeSpan.FromSeconds(1.6);
        while (Work.Cpu < end)
            Work.Latest = CountDuplicates(orders);
    }

    static int CountDuplicates(int[] orders)
    {
        int duplicates = 0;
        for (int i = 0; i < orders.Length; i++)
            for (int j = 0; j < i; j++)
                duplicates += orders[i] == orders[j] ? 1 : 0;
        return duplicates;
    }
}
