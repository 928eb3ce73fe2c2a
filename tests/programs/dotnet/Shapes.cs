using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;

namespace Scenarios;

/// <summary>
/// `Shapes SECONDS [NAME...]` runs each kind of frame for that much CPU time. Who calls whom is
/// fixed, and test_managed_stacks.py repeats it.
/// </summary>
internal static unsafe class Shapes
{
    private const MethodImplOptions Own = MethodImplOptions.NoInlining;
    private const MethodImplOptions Optimized = Own | MethodImplOptions.AggressiveOptimization;

    /// <summary>The argument is about how many calls to make.</summary>
    public static readonly Dictionary<string, Func<int, long>> All = new()
    {
        ["Interfaces"] = Interfaces,
        ["Delegates"] = Delegates,
        ["TailCalls"] = TailCalls,
        ["TinyLeaves"] = TinyLeaves,
        ["DynamicMethods"] = DynamicMethods,
        ["Replacement"] = Replacement,
        ["Funclets"] = Funclets,
        ["BigFrames"] = BigFrames,
        ["NativeCalls"] = NativeCalls,
        ["JsonAndLinq"] = JsonAndLinq,
    };

    public static int Run(string[] args)
    {
        foreach (string name in args.Length > 1 ? args[1..] : [.. All.Keys])
        {
            Repeat(All[name], double.Parse(args[0]));
        }
        return 0;
    }

    [MethodImpl(Optimized)]
    private static void Repeat(Func<int, long> shape, double seconds)
    {
        for (double end = ThreadClock.Seconds() + seconds; ThreadClock.Seconds() < end;)
        {
            shape(200_000);
        }
    }

    private interface IStep
    {
        long Next(long value);
    }

    private sealed class Adder : IStep
    {
        [MethodImpl(Own)]
        public long Next(long value) => value + 1;
    }

    private sealed class Doubler : IStep
    {
        [MethodImpl(Own)]
        public long Next(long value) => value * 2;
    }

    private readonly struct Boxed(long amount) : IStep
    {
        [MethodImpl(Own)]
        public long Next(long value) => value ^ amount;
    }

    private static readonly IStep[] s_steps = [new Adder(), new Doubler(), new Boxed(5)];

    // The first call sees many types and the second only one, so they use different stubs.
    [MethodImpl(Optimized)]
    private static long Interfaces(int count)
    {
        long value = 0;
        for (int i = 0; i < count; i++)
        {
            value = s_steps[i % 3].Next(value);
            value = s_steps[0].Next(value);
        }
        return value;
    }

    [MethodImpl(Own)]
    private static long Negate(long value) => -value;

    private static readonly Func<long, long> s_static = Negate;
    private static readonly Func<long, long> s_several = s_static + s_steps[0].Next;

    [MethodImpl(Optimized)]
    private static long Delegates(int count)
    {
        long value = 0;
        for (int i = 0; i < count; i++)
        {
            value = s_several(s_static(value));
        }
        return value;
    }

    // NoInlining would forbid their tail calls, so pointers keep these two from being inlined.
    private static delegate*<long, long> s_jumpDirectly = &JumpDirectly;
    private static delegate*<Func<long, long>, long, long> s_jumpThrough = &JumpThrough;

    [MethodImpl(Optimized)]
    private static long TailCalls(int count)
    {
        long value = 0;
        for (int i = 0; i < count; i++)
        {
            value += s_jumpDirectly(i) + s_jumpThrough(s_static, i);
        }
        return value;
    }

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static long JumpDirectly(long value) => Triple(Square(value) + value);

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static long JumpThrough(Func<long, long> target, long value) => target(Square(value));

    [MethodImpl(Optimized)]
    private static long Square(long value) => value * value;

    [MethodImpl(Optimized)]
    private static long Triple(long value) => value * 3;

    private static readonly object?[] s_slots = new object?[1];

    [MethodImpl(Optimized)]
    private static long TinyLeaves(int count)
    {
        long value = 0;
        for (int i = 0; i < count; i++)
        {
            value += Middle(i);
        }
        return value;
    }

    // The store goes through the write barrier, which the runtime copies out of its library.
    [MethodImpl(Optimized)]
    private static long Middle(long value)
    {
        s_slots[0] = s_steps;
        return Square(value) + Triple(value);
    }

    private static Func<long, long> Emit(string name)
    {
        var method = new DynamicMethod(name, typeof(long), [typeof(long)], typeof(Shapes), true);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, ((Func<long, long>)Square).Method);
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<long, long>>();
    }

    private static readonly Func<long, long> s_emitted =
        RuntimeFeature.IsDynamicCodeSupported ? Emit("Emitted") : Square;

    [MethodImpl(Optimized)]
    private static long DynamicMethods(int count)
    {
        long value = 0;
        for (int i = 0; i < count; i++)
        {
            value += s_emitted(i);
        }
        return value;
    }

    // It stays in its loop long enough to be replaced on the stack.
    [MethodImpl(Own)]
    private static long Replacement(int count)
    {
        long value = 0;
        for (int i = 0; i < count * 50; i++)
        {
            value += Square(i);
        }
        return value;
    }

    // Unoptimized, so that the finally block stays a funclet, which the method calls.
    [MethodImpl(Own | MethodImplOptions.NoOptimization)]
    private static long Funclets(int count)
    {
        long value = 0;
        for (int i = 0; i < count; i++)
        {
            try
            {
                value += Square(i);
            }
            finally
            {
                value += Triple(i);
            }
        }
        return value;
    }

    [MethodImpl(Optimized)]
    private static long BigFrames(int count)
    {
        long value = 0;
        for (int i = 0; i < count; i++)
        {
            value += Growing(64 + i % 64) + Probed(i);
        }
        return value;
    }

    [MethodImpl(Optimized)]
    private static long Growing(int size)
    {
        byte* bytes = stackalloc byte[size];
        return Square(bytes[size - 1]) + size;
    }

    private struct Pages
    {
        public fixed long Words[4096];
    }

    // A frame of several pages makes the prolog call the stack-probe helper.
    [MethodImpl(Optimized), SkipLocalsInit]
    private static long Probed(int value)
    {
        Pages pages;
        pages.Words[value & 4095] = value;
        return Square(pages.Words[value & 4095]) + value;
    }

    [MethodImpl(Optimized)]
    private static long NativeCalls(int count)
    {
        const int Length = 8;
        long* numbers = stackalloc long[Length];
        for (int round = 0; round < count; round += 2 * Length)
        {
            for (int i = 0; i < Length; i++)
            {
                numbers[i] = i * 5 % Length;
            }
            qsort(numbers, Length, sizeof(long), &Compare);
        }
        return numbers[0];
    }

    [UnmanagedCallersOnly]
    private static int Compare(long* left, long* right) => (int)(Triple(*left) - Triple(*right));

    [DllImport("libc")]
    private static extern void qsort(
        long* items, nuint count, nuint size, delegate* unmanaged<long*, long*, int> compare);

    private sealed record Order(int Id, string Customer, List<decimal> Prices);

    [MethodImpl(Optimized)]
    private static long JsonAndLinq(int count)
    {
        long value = 0;
        for (int round = 0; round < count; round += 2000)
        {
            List<Order> orders =
                [.. Enumerable.Range(0, 4).Select(i => new Order(i, $"c{i % 2}", [i, 1.5m]))];
            string text = JsonSerializer.Serialize(orders);
            value += JsonSerializer.Deserialize<List<Order>>(text)!
                .GroupBy(order => order.Customer)
                .OrderBy(group => group.Key, StringComparer.Ordinal)
                .Count(group => group.SelectMany(order => order.Prices).Sum() > 3);
        }
        return value;
    }
}
