using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;

// What PerfView's GCStats and JITStats would show for a file of one process.
static class RuntimeFigures
{
    public static object Of(string path)
    {
        using var source = new EventPipeEventSource(path);
        source.NeedLoadedDotNetRuntimes();
        long allocated = 0;
        int exceptions = 0;
        source.Clr.GCAllocationTick += e => allocated += e.AllocationAmount64;
        source.Clr.ExceptionStart += _ => exceptions++;
        source.Process();

        TraceLoadedDotNetRuntime runtime = source.Processes()
            .Select(process => process.LoadedDotNetRuntime()).OfType<TraceLoadedDotNetRuntime>().Single();
        var collections = runtime.GC.GCs.Where(gc => gc.IsComplete).Select(gc => new
        {
            number = gc.Number,
            generation = gc.Generation,
            type = gc.Type.ToString(),
            pause_us = gc.PauseDurationMSec * 1000,
            after_bytes = gc.HeapStats.TotalHeapSize,
            promoted_bytes = gc.HeapStats.TotalPromoted,
        });
        var jit = new
        {
            count = runtime.JIT.Methods.Count(method => method.NativeSize > 0),
            native_bytes = runtime.JIT.Methods.Sum(method => method.NativeSize),
            time_us = runtime.JIT.Methods.Sum(method => method.CompileCpuTimeMSec) * 1000,
        };
        return new { collections, allocated, exceptions, jit };
    }
}
