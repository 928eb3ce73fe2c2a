using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>Works in a callback of libc's qsort, and then under 600 calls of one method.</summary>
internal static unsafe class WholeStacks
{
    public static int Run(string[] args)
    {
        Sort();
        Descend(600);
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Sort()
    {
        fixed (int* numbers = Enumerable.Range(0, 32).Reverse().ToArray())
        {
            qsort(numbers, 32, sizeof(int), &Compare);
        }
    }

    [UnmanagedCallersOnly]
    private static int Compare(int* a, int* b)
    {
        Spin.Burn(0.005);
        return *a - *b;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static ulong Descend(int depth) => 1 + (depth == 1 ? Spin.Burn(0.4) : Descend(depth - 1));

    [DllImport("libc")]
    private static extern void qsort(
        void* items, nuint count, nuint size, delegate* unmanaged<int*, int*, int> compare);
}
