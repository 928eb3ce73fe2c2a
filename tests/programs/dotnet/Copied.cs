using System.Diagnostics;
using System.Runtime.InteropServices;

namespace Scenarios;

/// <summary>
/// A host to be copied. Each line of input, `WHAT COUNT`, is answered with one line.
/// </summary>
internal static class Copied
{
    private static class Buyer
    {
        public sealed class Address;
    }

    private static class Seller
    {
        public sealed class Address;
    }

    private sealed class OnStack;

    private sealed class OfThread;

    private sealed class Knot(Knot? next, int number)
    {
        public readonly Knot? Next = next;
        public readonly int Number = number;
        public readonly byte[] Load = new byte[number % 997 == 0 ? 90_000 : number % 200];
    }

    private const int NoHang = 1;
    private const int ChainLength = 2000;
    private static readonly List<object> Kept = [];
    private static readonly List<byte[]> Blocks = [];
    private static readonly List<nint> NativeBlocks = [];
    [ThreadStatic] private static OfThread? t_own;
    private static int s_signals;
    private static long s_longestGap;

    [DllImport("libc", EntryPoint = "waitpid")]
    private static extern int WaitPid(int pid, nint status, int options);

    private static void Start(Action work) => new Thread(() => work()) { IsBackground = true }.Start();

    private static void Hold()
    {
        var local = new OnStack();
        t_own = new OfThread();
        while (true)
        {
            Thread.Sleep(Timeout.Infinite);
            GC.KeepAlive(local);
        }
    }

    private static void Churn()
    {
        for (int round = 0; ; round++)
        {
            Knot? chain = null;
            for (int i = 1; i <= ChainLength; i++)
            {
                chain = new Knot(chain, i);
            }
            Start(Throw);
            GC.Collect(round % 3, GCCollectionMode.Forced, blocking: round % 2 == 0, compacting: true);
            for (int i = ChainLength; i > 0; i--, chain = chain.Next)
            {
                if (chain?.Number != i)
                {
                    Environment.FailFast("the heap is damaged");
                }
            }
        }
    }

    private static void Throw()
    {
        try
        {
            throw new KeyNotFoundException();
        }
        catch (KeyNotFoundException)
        {
        }
    }

    private static void Beat()
    {
        for (long last = Stopwatch.GetTimestamp(), now; ; last = now)
        {
            Thread.Sleep(1);
            now = Stopwatch.GetTimestamp();
            s_longestGap = Math.Max(s_longestGap, now - last);
        }
    }

    // As soon as it has a copy, it writes all its pages anew and takes more.
    private static void Swell(int megabytes)
    {
        while (!Directory.GetDirectories("/proc/self/task").Any(IsReaper))
        {
            Thread.Sleep(1);
        }
        Blocks.ForEach(block => Array.Fill(block, (byte)2));
        for (int i = 0; i < megabytes; i++)
        {
            NativeBlocks.Add(Marshal.AllocHGlobal(1 << 20));
            Marshal.Copy(Blocks[0], 0, NativeBlocks[^1], 1 << 20);
            Thread.Sleep(10);
        }
    }

    private static bool IsReaper(string task)
    {
        try
        {
            return File.ReadAllText($"{task}/comm").StartsWith("selftrace-reap");
        }
        catch (IOException)
        {
            return false;
        }
    }

    private static object Answer(string what, int count)
    {
        for (int i = 0; i < count; i++)
        {
            switch (what)
            {
                case "buyers": Kept.Add(new Buyer.Address()); break;
                case "sellers": Kept.Add(new Seller.Address()); break;
                case "holders": Start(Hold); break;
                case "churners": Start(Churn); break;
                case "throws": Throw(); break;
                case "beats": Start(Beat); break;
                case "megabytes": Blocks.Add(new byte[1 << 20]); Array.Fill(Blocks[^1], (byte)1); break;
            }
        }
        switch (what)
        {
            case "swell": Swell(count); return "swollen";
            case "signals": return s_signals;
            case "wait": return WaitPid(-1, 0, NoHang);
            case "gap": return Interlocked.Exchange(ref s_longestGap, 0) / (double)Stopwatch.Frequency;
            case "spawn":
                using (Process child = Process.Start("/bin/sh", ["-c", $"exit {count}"]))
                {
                    child.WaitForExit();
                    return child.ExitCode;
                }
            default: return "ready";
        }
    }

    [System.Runtime.Versioning.UnsupportedOSPlatform("windows")]
    private static int Run(string[] args)
    {
        using var counter = PosixSignalRegistration.Create(
            PosixSignal.SIGCHLD, _ => Interlocked.Increment(ref s_signals));
        Console.WriteLine("ready");
        while (Console.ReadLine()?.Split(' ') is [string what, string count])
        {
            Console.WriteLine(Answer(what, int.Parse(count)));
        }
        return 0;
    }
}
