using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Globalization;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>
/// `Attached [COMMAND...]` prints its process id, and then carries out one command for each
/// argument and each line of stdin, on its first thread. It answers each with one line.
/// </summary>
internal static class Attached
{
    [EventSource(Name = "Till")]
    private sealed class Till : EventSource
    {
        [Event(1)]
        public void Sold(string item, int count) => WriteEvent(1, item, count);

        [Event(2)]
        public void Closed() => WriteEvent(2);
    }

    private delegate int Callback();

    private const PosixSignal Urgent = (PosixSignal)23;
    private static readonly Till Log = new();
    private static PosixSignalRegistration? registration;
    private static int signalsSeen;

    [DllImport("trampoline", EntryPoint = "trampoline_bounce")]
    private static extern int Bounce(int depth, Callback callback);

    [DllImport("libc", EntryPoint = "strlen")]
    private static extern nint Measure(nint text);

    public static int Run(string[] args)
    {
        Early(0.001);
        Console.WriteLine(Environment.ProcessId);
        foreach (string line in args.Concat(Lines()))
        {
            Console.WriteLine(Obey(line.Split(' ')));
        }
        return 0;
    }

    private static IEnumerable<string> Lines()
    {
        while (Console.ReadLine() is { } line)
        {
            yield return line;
        }
    }

    private static object Obey(string[] words)
    {
        double Number() => double.Parse(words[^1], CultureInfo.InvariantCulture);
        switch (words[0])
        {
            case "burn":
                return Early(Number());
            case "throw":
                return Bounce(2, () => Throw((int)Number()));
            case "null":
                return Fault(Number());
            case "nulls":
                Parallel.For(0, 8, _ => Fault(Number()));
                return 0;
            case "sell":
                Log.Sold(words[1], (int)Number());
                return 0;
            case "close":
                Log.Closed();
                return 0;
            case "listened":
                return Log.IsEnabled();
            case "load":
                new Thread(Load) { IsBackground = true }.Start();
                return 0;
            case "handle":
                registration = PosixSignalRegistration.Create(
                    Urgent, _ => Interlocked.Increment(ref signalsSeen));
                return 0;
            case "fault":
                return Measure(8);
            case "signals":
                return signalsSeen;
            case "run":
                return Output(words[1], words[2..]);
            default:
                throw new ArgumentException(words[0]);
        }
    }

    // Compiled once, before anything attaches.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static int Early(double seconds) => Bounce(3, () => (int)(Spin.Burn(seconds) & 0));

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static int Throw(int count)
    {
        for (int i = 0; i < count; i++)
        {
            try
            {
                throw new FormatException();
            }
            catch (FormatException)
            {
            }
        }
        return count;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Length(string? text) => text!.Length;

    private static int Fault(double seconds)
    {
        for (double end = ThreadClock.Seconds() + seconds; ThreadClock.Seconds() < end;)
        {
            try
            {
                Length(null);
            }
            catch (NullReferenceException)
            {
            }
        }
        return 0;
    }

    private static void Load()
    {
        for (; ; Thread.Sleep(20))
        {
            var passing = new Thread(() => Fault(0.001));
            passing.Start();
            Early(0.004);
            GC.KeepAlive(new byte[10_000]);
            passing.Join();
        }
    }

    private static string Output(string program, string[] arguments)
    {
        using var child = Process.Start(
            new ProcessStartInfo(program, arguments) { RedirectStandardOutput = true })!;
        return child.StandardOutput.ReadToEnd().ReplaceLineEndings(" ");
    }
}
