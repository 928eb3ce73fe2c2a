using System.Diagnostics.Metrics;
using System.Diagnostics.Tracing;

namespace Scenarios;

/// <summary>
/// Has one counter of each kind, with known values, until stdin ends. `Counted LEVEL` sets the gauge,
/// and `Counted LEVEL SECONDS` also listens to its own EventCounters at that interval.
/// </summary>
internal static class Counted
{
    public static int Run(string[] args)
    {
        double level = args.Length > 0 ? int.Parse(args[0]) : 42.5;
        using var meter = new Meter(new MeterOptions("Shop") { Tags = [new("region", "eu")] });
        using var odd = new Meter("=Odd");
        using var source = new ShopSource();
        using var listener = args.Length > 1 ? new OwnListener(source, args[1]) : null;

        Counter<long> orders = meter.CreateCounter<long>("shop.orders", "{order}", "Orders that were placed.");
        Histogram<double> latency = meter.CreateHistogram<double>("shop.latency", "ms");
        meter.CreateObservableGauge("shop.level", () => level, "%");
        meter.CreateObservableUpDownCounter("shop.balance", () => -7);
        meter.CreateObservableCounter("shop.sold", () => 1000);
        odd.CreateObservableGauge("=1+1", () => new Measurement<int>(1, new KeyValuePair<string, object?>("say", "\"a\"\n\u001b[31m")));
        meter.CreateCounter<int>("shop.starts").Add(5);

        Console.WriteLine("ready");
        Task ended = Task.Run(Console.In.ReadToEnd);
        while (!ended.Wait(20))
        {
            orders.Add(3, new("kind", "book"), new("paid", "yes"));
            latency.Record(8, new KeyValuePair<string, object?>("route", "/cart"));
            source.Visits.Increment(2);
        }
        return 0;
    }

    [EventSource(Name = "Shop-Legacy")]
    private sealed class ShopSource : EventSource
    {
        public ShopSource()
        {
            Visits = new IncrementingEventCounter("visits", this) { DisplayName = "Visits" };
            Queue = new PollingCounter("queue", this, () => 12) { DisplayName = "Queue Length", DisplayUnits = "items" };
            Queue.AddMetadata("shard", "1");
        }

        public IncrementingEventCounter Visits { get; }

        public PollingCounter Queue { get; }
    }

    private sealed class OwnListener : EventListener
    {
        public OwnListener(EventSource source, string seconds) =>
            EnableEvents(source, EventLevel.Informational, EventKeywords.None, new Dictionary<string, string?> { ["EventCounterIntervalSec"] = seconds });

        protected override void OnEventWritten(EventWrittenEventArgs eventData)
        {
            if (eventData.Payload is [IDictionary<string, object> fields] && fields["Name"] is "queue")
            {
                Console.WriteLine(fields["Series"]);
            }
        }
    }
}
