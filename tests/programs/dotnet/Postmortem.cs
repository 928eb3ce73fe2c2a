#nullable disable
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// Postmortem [crash | pipe | NODES]: has something for each command of a dump's analysis to show. It
/// prints "ready" and waits, or with "crash" throws.
static class Postmortem
{
    enum Colour : byte { Red = 1, Green }
    struct Point { public int X; public string Label; }
    class Base { public long Id = -5; }
    sealed class Sample : Base
    {
        public static int Made = 7;
        public static string Motto = "static";
        public bool Flag = true;
        public char Letter = 'x';
        public short Small = -3;
        public uint Large = 4_000_000_000;
        public float Ratio = 1.5f;
        public double Half = 0.5;
        public nint Handle = 0x1234;
        public Colour Colour = Colour.Green;
        public Point Point = new() { X = 1, Label = "one" };
        public string Text = "evil\u001b[2J\u0007text";
        public int[] Numbers = { 1, 2, 3 };
        public Sample[,] Grid = new Sample[2, 3];
        public Point[] Points = { new() { X = 2, Label = new string('p', 2) }, new() { X = 3 } };
        public Dictionary<string, List<int>> Table = new() { ["key"] = new() { 1 } };
        public object Nothing = null;
    }
    sealed class Node { public Node Left, Right; }
    sealed class OnStack { }
    sealed class InThreadStatic { }
    sealed class Dependent { }
    sealed class Garbage { }
    sealed class Gate { }
    sealed class Handled { }
    sealed class Finalizable { ~Finalizable() => Thread.Sleep(Timeout.Infinite); }

    static readonly Sample sample = new();
    static readonly ConditionalWeakTable<Sample, Dependent> attached = new();
    static readonly List<object> kept = new();
    static readonly SemaphoreSlim semaphore = new(1);
    static readonly Gate gate = new();
    [ThreadStatic] static InThreadStatic own;

    static Node Tree(int count) =>
        count == 0 ? null : new Node { Left = Tree(count / 2), Right = Tree((count - 1) / 2) };

    static async Task Inner() => await semaphore.WaitAsync();

    static async Task<int> Outer(int number)
    {
        await Inner();
        return number;
    }

    static async Task Both() => await Task.WhenAll(Outer(3), Task.Delay(Timeout.Infinite));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fail(string message, Exception inner) => throw new InvalidOperationException(message, inner);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void FailTwice(Action then)
    {
        try { Fail("first", null); }
        catch (Exception first)
        {
            try { Fail("second", first); }
            catch (Exception) { then(); }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Hold()
    {
        var local = new OnStack();
        own = new InThreadStatic();
        lock (gate)
            Thread.Sleep(Timeout.Infinite); // holds the gate
        GC.KeepAlive(local);
    }

    static void StartBlocked(ThreadStart body)
    {
        var thread = new Thread(body) { IsBackground = true };
        thread.Start();
        do Thread.Sleep(30);
        while (!thread.ThreadState.HasFlag(ThreadState.WaitSleepJoin));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Litter<T>(int count) where T : new()
    {
        for (int i = 0; i < count; i++)
            GC.KeepAlive(new T());
    }

    [DllImport("libc")]
    static extern int sched_setaffinity(int thread, nint size, in ulong mask);

    /// The server collector has a table of handles for each processor.
    static void HoldFromEachProcessor(int count)
    {
        for (int i = 0; i < count; i++)
        {
            ulong mask = 1UL << (i % Math.Min(Environment.ProcessorCount, 64));
            var thread = new Thread(() =>
            {
                sched_setaffinity(0, sizeof(ulong), mask);
                GCHandle.Alloc(new Handled());
            });
            thread.Start();
            thread.Join();
        }
    }

    public static int Run(string[] args)
    {
        string mode = args.Length > 0 ? args[0] : "1000";
        kept.Add(Tree(int.TryParse(mode, out int nodes) ? nodes : 1000));
        kept.Add(new byte[200_000]);
        kept.Add(GC.AllocateArray<long>(100, pinned: true));
        kept.AddRange(Enumerable.Range(0, 50).Select(_ => new string('d', 12)));
        HoldFromEachProcessor(50);
        attached.Add(sample, new Dependent());
        Sample.Made += Sample.Motto.Length;
        Litter<Finalizable>(5);
        GC.Collect();
        semaphore.Wait();
        kept.AddRange(new Task[] { Outer(1), Outer(2), Both() });
        Task.Run(() => { }).Wait();
        StartBlocked(Hold);
        StartBlocked(() => { lock (gate) { } });
        StartBlocked(() => FailTwice(() => Thread.Sleep(Timeout.Infinite)));
        Litter<Garbage>(100);
        if (mode == "pipe")
        {
            var pipe = new System.IO.Pipes.AnonymousPipeServerStream(System.IO.Pipes.PipeDirection.In);
            kept.Add(new StreamReader(pipe).ReadToEndAsync());
        }
        if (mode == "crash")
            FailTwice(() => Fail("fatal", new FormatException("cause")));
        Console.WriteLine("ready");
        Thread.Sleep(Timeout.Infinite);
        return 0;
    }
}
