using System.Diagnostics;
using System.Runtime.CompilerServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Truth;

// Each of these is reached by one route and one chain only, so a sample in it can be judged.
// tests/integration/support/truth.py has the table.
static class Hot
{
    public const string MarkedTrace = "0af7651916cd43dd8448eb211c80319c";
    static readonly ActivityTraceId marked = ActivityTraceId.CreateFromString(MarkedTrace);
    static long sink;

    [MethodImpl(NoInlining)] public static void InDirect() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InAwait() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InFirstRun() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InResumed() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InDelay() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InRun() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InRunAsync() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InLeft() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InRight() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InValue() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InPooled() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InRed() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InBlue() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InHanded() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InOrphan() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InMvc() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InGrpc() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InBackground() => sink += Burn();
    [MethodImpl(NoInlining)] public static void InPlugin() => sink += Burn();

    // Half of the requests share one trace id, and each of the others has its own.
    [MethodImpl(NoInlining)]
    static long Burn() => (Activity.Current?.TraceId == marked ? Marked() : Unmarked()) + 1;

    [MethodImpl(NoInlining)] static long Marked() => Spin() + 1;
    [MethodImpl(NoInlining)] static long Unmarked() => Spin() + 2;

    public static int Work(int times) => Enumerable.Range(0, times).Sum(_ => (int)(Spin() & 1));

    public static int Steps = 1_500_000;

    [MethodImpl(NoInlining | AggressiveOptimization)]
    static long Spin()
    {
        long value = 1;
        for (int i = Steps; i > 0; i--)
        {
            value = (value * 6364136223846793005) + i;
        }
        return value;
    }
}
