using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

// Each Keeps method leaves 50 MB of native memory allocated, and Drops leaves none.
public static unsafe class NativeLeak
{
    const int Size = 20_000, Count = 2_500;

    [DllImport("libc")]
    static extern nint malloc(nuint size);

    [DllImport("libc")]
    static extern void free(nint block);

    [DllImport("native_keeper")]
    static extern nint library_keeps(nuint size);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepsByLibc() => malloc(Size);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepsByLibrary() => library_keeps(Size);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepsByMarshal() => Marshal.AllocHGlobal(Size);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepsByNativeMemory() => NativeMemory.AlignedAlloc(Size, 64);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static nint Drops() => (nint)NativeMemory.AllocZeroed(Size);

    public static int Run(string[] args)
    {
        var dropped = new nint[Count];
        for (int i = 0; i < Count; i++)
        {
            KeepsByLibc();
            KeepsByLibrary();
            KeepsByMarshal();
            KeepsByNativeMemory();
            dropped[i] = Drops();
        }
        Array.ForEach(dropped, free);
        return 0;
    }
}
