using System.Diagnostics;
using System.Diagnostics.Tracing;

namespace Workloads;

[EventSource(Name = "Bench-Flood")]
internal sealed class Flood : EventSource
{
    private const double Seconds = 4;

    [Event(1)]
    public void Tick(long number) => WriteEvent(1, number);

    /// <summary>Writes events at up to this rate, and says how many it wrote and at what
    /// rate.</summary>
    [NonEvent]
    public static string Run(double perSecond)
    {
        using var source = new Flood();
        var clock = Stopwatch.StartNew();
        long written = 0;
        for (double now = 0; now < Seconds; now = clock.Elapsed.TotalSeconds)
        {
            for (int i = 0; i < 100 && written < now * perSecond; i++)
            {
                source.Tick(written++);
            }
        }
        return $"figure {written} {(long)(written / Seconds)}";
    }
}
