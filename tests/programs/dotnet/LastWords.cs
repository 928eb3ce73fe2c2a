using System.Diagnostics.Tracing;

namespace Scenarios;

// Exits while the first event of a kind still waits in the runtime's buffer, behind many others.
internal static class LastWords
{
    public static int Run(string[] args)
    {
        using var log = new Log();
        while (!log.IsEnabled())
        {
            Thread.Sleep(10);
        }
        // The agent has this long to arrange its streams.
        Thread.Sleep(int.Parse(args[0], null));
        Thread[] threads = [.. Enumerable.Range(0, 32).Select(_ => new Thread(log.ChatterOn))];
        Array.ForEach(threads, thread => thread.Start());
        Array.ForEach(threads, thread => thread.Join());
        log.Farewell();
        return 0;
    }

    [EventSource(Name = "Last-Words")]
    private sealed class Log : EventSource
    {
        [NonEvent]
        public void ChatterOn()
        {
            for (int i = 0; i < 3000; i++)
            {
                Chatter(i);
            }
        }

        [Event(1)]
        public void Chatter(int number) => WriteEvent(1, number);

        [Event(2)]
        public void Farewell() => WriteEvent(2);
    }
}
