using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>
/// `Stepped TRACE` runs the shapes under libstepper, one instruction at a time, and prints its
/// findings. TRACE is the file into which the runtime streams its method events.
/// </summary>
internal static class Stepped
{
    public static int Run(string[] args)
    {
        Func<int, long>[] shapes = [.. Shapes.All.Values, Handlers];
        // The stepper hears of no method that is first called later.
        RunAll(shapes, 3000);
        Thread.Sleep(300);
        RunAll(shapes, 3000);
        EndOfRehearsal();
        if (stepper_load(args[0], nameof(EndOfRehearsal)) != 0)
        {
            return 1;
        }
        RunAll(shapes, 24);
        stepper_report();
        return 0;
    }

    // The stackalloc makes the walk depend on the frame pointer that each callee gives back.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static void RunAll(Func<int, long>[] shapes, int count)
    {
        Span<long> results = stackalloc long[shapes.Length];
        stepper_set(1);
        for (int i = 0; i < shapes.Length; i++)
        {
            results[i] = shapes[i](count);
        }
        stepper_set(0);
    }

    // The exception leaves through a finally block of the precompiled Enumerable.Count.
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Handlers(int count)
    {
        try
        {
            return Failing().Count();
        }
        catch (FormatException failure) when (failure.Message.Length > 0)
        {
            return count;
        }
    }

    private static IEnumerable<string> Failing()
    {
        yield return "first";
        throw new FormatException("second");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void EndOfRehearsal()
    {
    }

    [DllImport("stepper", BestFitMapping = false)]
    private static extern int stepper_load(
        [MarshalAs(UnmanagedType.LPUTF8Str)] string trace,
        [MarshalAs(UnmanagedType.LPUTF8Str)] string lastMethod);

    [DllImport("stepper")]
    private static extern void stepper_set(int on);

    [DllImport("stepper")]
    private static extern void stepper_report();
}
