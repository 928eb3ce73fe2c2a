using System.Diagnostics;

namespace Scenarios;

// `AsyncEvents N` throws N times and allocates, in a method that was resumed and that another awaits.
internal static class AsyncEvents
{
    private static byte[]? kept;

    public static int Run(string[] args)
    {
        Outer(int.Parse(args[0], null)).Wait();
        return kept == null ? 1 : 0;
    }

    private static async Task Outer(int count)
    {
        using var activity = new Activity("work");
        activity.SetParentId(ActivityTraceId.CreateFromString(new string('7', 32)), ActivitySpanId.CreateRandom()).Start();
        await Inner(count);
    }

    private static async Task Inner(int count)
    {
        for (int i = 0; i < count; i++)
        {
            if (i < 3)
            {
                await Task.Delay(400); // the agent learns from the first few where such a chain starts
            }
            kept = i < 1000 ? new byte[50_000] : kept;
            try
            {
                throw new FormatException();
            }
            catch (FormatException)
            {
            }
        }
    }
}
