using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Truth;

// What a read of the heap must live beside: unloading, null dereferences, a handler of SIGSEGV that
// is the program's own, and in the end a crash.
static class Hazards
{
    static readonly object?[] survivors = new object?[2000];
    static Func<Action, Task> plugin = Chains.PluginOuter;
    static AssemblyLoadContext? pluginContext;
    static long loads, nulls;

    [DllImport("own_faults")] static extern void own_faults_install();
    [DllImport("own_faults")] static extern long own_faults_take_one();
    [DllImport("own_faults")] static extern void own_faults_crash();

    public static void Repeat(Action step, int pauseMs = 20) => new Thread(() =>
    {
        for (; ; Thread.Sleep(pauseMs))
        {
            step();
        }
    })
    { IsBackground = true }.Start();

    // The holes make objects move, and an aggressive collection unmaps what they leave.
    public static void Compact()
    {
        for (int i = 0; i < 200; i++)
        {
            survivors[Random.Shared.Next(survivors.Length)] = new byte[Random.Shared.Next(1000)];
        }
        bool unmaps = Random.Shared.Next(4) == 0;
        GC.Collect(unmaps ? 2 : 1, unmaps ? GCCollectionMode.Aggressive : GCCollectionMode.Forced, true, true);
    }

    public static void Start()
    {
        own_faults_install();
        Repeat(() => own_faults_take_one(), 1);
        Repeat(DereferenceNull, 1);
        Repeat(Reload, 100);
    }

    public static async Task PluginRoute() => await plugin(Hot.InPlugin);

    static void Reload()
    {
        AssemblyLoadContext? before = pluginContext;
        pluginContext = new AssemblyLoadContext(null, isCollectible: true);
        plugin = pluginContext.LoadFromAssemblyPath(typeof(Chains).Assembly.Location)
            .GetType(typeof(Chains).FullName!)!.GetMethod(nameof(Chains.PluginOuter))!
            .CreateDelegate<Func<Action, Task>>();
        before?.Unload();
        loads++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int LengthOf(string? text) => text!.Length;

    static void DereferenceNull()
    {
        try
        {
            LengthOf(null);
        }
        catch (NullReferenceException)
        {
            nulls++;
        }
    }

    public static void Crash()
    {
        Console.WriteLine($"hazards: {loads} loads, {nulls} null dereferences, {own_faults_take_one()} own faults");
        own_faults_crash();
    }
}
