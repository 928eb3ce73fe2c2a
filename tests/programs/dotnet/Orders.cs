using System.Diagnostics.Tracing;

namespace Scenarios;

/// <summary>Writes as many events as each line of input says, and prints the total.</summary>
internal static class Orders
{
    public static int Run(string[] args)
    {
        var random = new Random(1);
        long total = 0;
        while (Console.ReadLine() is { } line)
        {
            Place(random, int.Parse(line), ref total);
            Console.WriteLine(total);
        }
        return 0;
    }

    private static void Place(Random random, int count, ref long total)
    {
        for (int i = 0; i < count; i++)
        {
            Shop.Log.Order(total++, random.NextInt64(), random.NextInt64());
        }
    }

    [EventSource(Name = "Test-Orders")]
    private sealed class Shop : EventSource
    {
        public static readonly Shop Log = new();

        [Event(1)]
        public void Order(long number, long item, long customer) =>
            WriteEvent(1, number, item, customer);
    }
}
