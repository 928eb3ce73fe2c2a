// Reads a nettrace file with TraceEvent, as PerfView and dotnet-trace do, and prints JSON:
//   lost      events that the reader finds missing
//   events    {"PROVIDER/NAME": count}, of every event in the file
//   ids       {"PROVIDER/ID": count}, likewise
//   frames    every "module!name" on any event's stack; a frame with no name is "module!?"
//   stacks    {"PROVIDER/NAME": {"root;...;leaf": count}}
//   threadTime  {"root;...;leaf": milliseconds}, as PerfView's Thread Time view, given cswitch events
// With --runtime after the file, it prints what RuntimeFigures.cs gives instead.
// With --pdb after an assembly, it prints what PdbLines.cs gives.
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;
using Microsoft.Diagnostics.Tracing.Stacks;

if (args is [string file, "--runtime"])
{
    Console.WriteLine(JsonSerializer.Serialize(RuntimeFigures.Of(file)));
    return 0;
}
if (args is [string assembly, "--pdb"])
{
    PdbLines.Print(assembly);
    return 0;
}
if (args.Length != 1)
{
    Console.Error.WriteLine("usage: TraceCheck FILE.nettrace");
    return 2;
}

Dictionary<string, int> events = [], ids = [];
using var source = new EventPipeEventSource(args[0]);
source.Clr.All += _ => { };
new ClrRundownTraceEventParser(source).All += _ => { };
source.Dynamic.All += _ => { };
source.AllEvents += e =>
{
    Count(events, $"{e.ProviderName}/{e.EventName}");
    Count(ids, $"{e.ProviderName}/{(int)e.ID}");
};
source.Process();

SortedSet<string> frames = [];
Dictionary<string, Dictionary<string, int>> stacks = [];
string indexed = TraceLog.CreateFromEventPipeDataFile(args[0], Path.GetTempFileName());
using var log = new TraceLog(indexed);
foreach (TraceEvent e in log.Events)
{
    List<string> stack = FramesOf(e.CallStack());
    if (stack.Count > 0)
    {
        string name = $"{e.ProviderName}/{e.EventName}";
        frames.UnionWith(stack);
        stacks.TryAdd(name, []);
        Count(stacks[name], string.Join(';', stack));
    }
}
Dictionary<string, double> threadTime =
    events.ContainsKey("Universal.Events/cswitch") ? ThreadTimeOf(log) : [];
File.Delete(indexed);

int lost = Math.Max(source.EventsLost, log.EventsLost);
Console.WriteLine(JsonSerializer.Serialize(new { lost, events, ids, frames, stacks, threadTime }));
return 0;

static void Count(Dictionary<string, int> counts, string key) =>
    counts[key] = counts.GetValueOrDefault(key) + 1;

static Dictionary<string, double> ThreadTimeOf(TraceLog log)
{
    using var symbols = new Microsoft.Diagnostics.Symbols.SymbolReader(TextWriter.Null, "");
    var samples = new MutableTraceEventStackSource(log);
#pragma warning disable CS0618 // marked obsolete to say that it is experimental
    new ThreadTimeStackComputer(log, symbols).GenerateThreadTimeStacks(samples);
#pragma warning restore CS0618
    Dictionary<string, double> times = [];
    samples.ForEach(sample =>
    {
        List<string> names = [];
        for (var at = sample.StackIndex; at != StackSourceCallStackIndex.Invalid; at = samples.GetCallerIndex(at))
        {
            names.Insert(0, samples.GetFrameName(samples.GetFrameIndex(at), false));
        }
        string stack = string.Join(';', names);
        times[stack] = times.GetValueOrDefault(stack) + sample.Metric;
    });
    return times;
}

static List<string> FramesOf(TraceCallStack? leaf)
{
    List<string> names = [];
    for (TraceCallStack? frame = leaf; frame is not null; frame = frame.Caller)
    {
        string method = frame.CodeAddress.FullMethodName;
        names.Add($"{frame.CodeAddress.ModuleName}!{(method.Length > 0 ? method : "?")}");
    }
    names.Reverse();
    return names;
}
