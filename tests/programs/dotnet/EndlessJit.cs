using System.Reflection.Emit;
using System.Runtime;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>
/// `EndlessJit` compiles a great deal of IL and waits for a line. Then it prints how many bytes of
/// libc's heap stay in use for each further method that is compiled and dropped.
/// </summary>
internal static class EndlessJit
{
    private const int Methods = 100;
    private const int Rounds = 15;

    public static int Run(string[] args)
    {
        while (JitInfo.GetCompiledILBytes() < 7 << 20)
        {
            Compile(1 << 20, 0);
        }
        Console.ReadLine();
        // A leak shows in every round, and a table that grows once in only one.
        long[] rounds = Enumerable.Range(0, Rounds).Select(_ => KeptOfEach()).Order().ToArray();
        Console.WriteLine(rounds[Rounds / 2]);
        return 0;
    }

    private static long KeptOfEach()
    {
        long before = Kept();
        for (int i = 0; i < Methods; i++)
        {
            Compile(0, 100);
        }
        return (Kept() - before) / Methods;
    }

    private static void Compile(int padding, int calls)
    {
        var method = new DynamicMethod("Once", null, null);
        ILGenerator il = method.GetILGenerator();
        for (int i = 0; i < calls; i++)
        {
            il.Emit(OpCodes.Call, typeof(EndlessJit).GetMethod(nameof(Inlined))!);
        }
        for (int i = 0; i < padding; i++)
        {
            il.Emit(OpCodes.Nop);
        }
        il.Emit(OpCodes.Ret);
        method.CreateDelegate<Action>()();
    }

    private static int count;

    public static void Inlined() => count++;

    private static unsafe long Kept()
    {
        for (int i = 0; i < 3; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        HeapInfo info = mallinfo2();
        return info.Numbers[7];
    }

    private unsafe struct HeapInfo
    {
        public fixed long Numbers[10]; // the eighth is the bytes in use
    }

    [DllImport("libc")]
    private static extern HeapInfo mallinfo2();
}
