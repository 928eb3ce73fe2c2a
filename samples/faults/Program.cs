// One program for each finding of `selftrace report`, and a service that should get none:
//   selftrace collect --profile cpu-sampling,alloc -- dotnet Faults.dll Leak
using Faults;

Dictionary<string, Action> faults = new(StringComparer.OrdinalIgnoreCase)
{
    ["HotSpot"] = HotSpot.Run,
    ["GcTime"] = GcTime.Run,
    ["AllocationRate"] = AllocationRate.Run,
    ["Gen0Rate"] = Gen0Rate.Run,
    ["Gen2Rate"] = Gen2Rate.Run,
    ["LargeObjects"] = LargeObjects.Run,
    ["Leak"] = Leak.Run,
    ["Exceptions"] = Exceptions.Run,
    ["Contention"] = Contention.Run,
    ["Starvation"] = Starvation.Run,
    ["SlowStart"] = SlowStart.Run,
    ["Healthy"] = Healthy.Run,
};
if (args.Length != 1 || !faults.TryGetValue(args[0], out Action? run))
{
    Console.Error.WriteLine($"usage: Faults {string.Join('|', faults.Keys)}");
    return 2;
}

run();
// The runtime's own counts, to hold beside the reports.
Console.WriteLine($"allocated {GC.GetTotalAllocatedBytes(precise: true)}");
Console.WriteLine($"collections {GC.CollectionCount(0)}");
Console.WriteLine($"contentions {Monitor.LockContentionCount}");
return 0;
